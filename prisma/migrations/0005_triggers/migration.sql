CREATE TABLE "schedule_source" (
    "workflow" TEXT NOT NULL,
    "version" INTEGER NOT NULL,

    CONSTRAINT "schedule_source_pkey" PRIMARY KEY ("workflow")
);

CREATE TABLE "schedule" (
    "workflow" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "timing" TEXT NOT NULL,
    "paused" BOOLEAN NOT NULL DEFAULT false,
    "next_at" TIMESTAMPTZ(3),
    "last_at" TIMESTAMPTZ(3),
    "last_result" TEXT,
    "last_error" TEXT,
    "last_run_id" UUID,

    CONSTRAINT "schedule_pkey" PRIMARY KEY ("workflow","name")
);
