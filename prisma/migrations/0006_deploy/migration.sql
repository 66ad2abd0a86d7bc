CREATE TABLE "deployment" (
    "id" UUID NOT NULL,
    "run_id" UUID NOT NULL,
    "workflow" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "previous_version" INTEGER NOT NULL,
    "status" TEXT NOT NULL,
    "reason" TEXT NOT NULL,
    "plan" JSONB NOT NULL,
    "progress" JSONB NOT NULL,
    "actor" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "ended_at" TIMESTAMPTZ(3),
    CONSTRAINT "deployment_pkey" PRIMARY KEY ("id")
);
CREATE UNIQUE INDEX "deployment_workflow_key" ON "deployment" ("workflow") WHERE ("ended_at" IS NULL);
CREATE INDEX "deployment_workflow_id_idx" ON "deployment" ("workflow", "id");

CREATE TABLE "deployment_run" (
    "deployment_id" UUID NOT NULL,
    "run_id" UUID NOT NULL,
    CONSTRAINT "deployment_run_pkey" PRIMARY KEY ("deployment_id", "run_id")
);
