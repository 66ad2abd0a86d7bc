CREATE TABLE "incident_step" (
    "incident" TEXT NOT NULL,
    "route" TEXT NOT NULL,
    "destination" TEXT NOT NULL,
    "failed_at" TIMESTAMPTZ(3) NOT NULL,
    "succeeded_at" TIMESTAMPTZ(3),
    CONSTRAINT "incident_step_pkey" PRIMARY KEY ("incident", "route")
);
CREATE INDEX "incident_step_route_idx" ON "incident_step"("route");

-- The incidents that are open now. Where several steps of a run failed, its row does not say which is the incident's.
INSERT INTO "incident_step" (incident, route, destination, failed_at)
SELECT incident, workflow || '/' || failed_vertices[1], min(destination), max(ended_at) FROM "run"
WHERE status = 'FAILED' AND incident IS NOT NULL AND destination IS NOT NULL AND cardinality(failed_vertices) = 1
GROUP BY 1, 2;

ALTER TABLE "alert_channel" ADD COLUMN "last_delivered_at" TIMESTAMPTZ(3), ADD COLUMN "failing_since" TIMESTAMPTZ(3),
    ADD COLUMN "last_error" TEXT;

UPDATE "alert_channel" channel SET
    last_delivered_at = (SELECT max(due_at) FROM "alert_delivery" WHERE channel_id = channel.id AND status = 'DELIVERED'),
    (failing_since, last_error) = (
        SELECT CASE WHEN error IS NOT NULL THEN created_at END, error FROM "alert_delivery"
        WHERE channel_id = channel.id AND attempts > 0 ORDER BY id DESC LIMIT 1
    );
