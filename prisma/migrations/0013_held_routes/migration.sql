ALTER TABLE "destination" ADD COLUMN "held_routes" TEXT, ADD COLUMN "resumed_at" TIMESTAMPTZ(3);

DROP INDEX "destination_restricted_idx";
CREATE INDEX "destination_restricted_idx" ON "destination"("name")
    WHERE (paused OR max_rate IS NOT NULL OR max_concurrency IS NOT NULL OR keeper IS NOT NULL OR cut_rate IS NOT NULL OR held_routes IS NOT NULL);

CREATE INDEX "run_doubtful_idx" ON "run"("incident", "retry_safe_until")
    WHERE (status = 'FAILED' AND effect = 'unknown' AND retry_safe_until IS NOT NULL);
