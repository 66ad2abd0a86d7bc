ALTER TABLE "deployment" ADD COLUMN "paused_reason" TEXT, ADD COLUMN "counting_until" TIMESTAMPTZ(3);
CREATE INDEX "deployment_counting_until_idx" ON "deployment" ("counting_until") WHERE ("counting_until" IS NOT NULL);

ALTER TABLE "deployment_run"
    ADD COLUMN "is_delayed" BOOLEAN NOT NULL DEFAULT false,
    ADD COLUMN "delayed_until" TIMESTAMPTZ(3);

ALTER TABLE "run" ADD COLUMN "refused_by_version" INTEGER;
