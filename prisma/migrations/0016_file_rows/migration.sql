CREATE TABLE "file_row" (
    "run_id" UUID NOT NULL,
    "workflow" TEXT NOT NULL,
    "fingerprint" TEXT,
    "repeat" TEXT,

    CONSTRAINT "file_row_pkey" PRIMARY KEY ("run_id")
);

CREATE TABLE "file_key_column" (
    "workflow" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "used_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "file_key_column_pkey" PRIMARY KEY ("workflow","name")
);

INSERT INTO "file_row" ("run_id", "workflow") SELECT "id", "workflow" FROM "run" WHERE "trigger" = 'file';

CREATE INDEX "file_row_workflow_fingerprint_idx" ON "file_row"("workflow", "fingerprint");
