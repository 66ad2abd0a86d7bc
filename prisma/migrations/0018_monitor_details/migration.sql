ALTER TABLE "live_run" ADD COLUMN "waits" JSONB, ADD COLUMN "waiting_since" TIMESTAMPTZ(3);
ALTER TABLE "run" ADD COLUMN "original_key" TEXT;
ALTER TABLE "recovery" ADD COLUMN "name" TEXT;
ALTER TABLE "recovery_item" ADD COLUMN "successor_id" UUID;
ALTER TABLE "audit" ADD COLUMN "subject_name" TEXT;

-- Only a worker can tell what a parked run waits for, so each is woken once and parks again. They wake 500 a second,
-- which leaves room for the timers that are really due.
UPDATE "live_run" l SET "wake_at" = least(l."wake_at", now() + p."place" * interval '2 milliseconds')
FROM (
    SELECT "run_id", row_number() OVER (ORDER BY "run_id" DESC) AS "place" FROM "live_run"
    WHERE "owner" IS NULL AND "lane" IS NULL AND "awaits_slot_of" IS NULL
) p
WHERE l."run_id" = p."run_id";

-- A run that starts another over is found by the key of the first in its line.
WITH RECURSIVE "line"("id", "key") AS (
    SELECT n."id", o."key" FROM "run" n JOIN "run" o ON o."id" = n."supersedes" WHERE o."key" IS NOT NULL
    UNION ALL
    SELECT n."id", l."key" FROM "line" l JOIN "run" n ON n."supersedes" = l."id"
), "keyed" AS (
    UPDATE "run" r SET "original_key" = l."key" FROM "line" l WHERE r."id" = l."id" RETURNING r."id"
)
INSERT INTO "run_unsketched" SELECT "id" FROM "keyed";

UPDATE "recovery_item" i SET "successor_id" = n."id"
FROM "recovery" v, "run" n
WHERE v."id" = i."recovery_id" AND v."action" = 'start_over' AND n."supersedes" = i."run_id"
    AND i."state" NOT IN ('queued', 'after_children', 'skipped');

-- A paused recovery still counted as pending the runs that another action had reached first.
UPDATE "recovery_item" i SET "state" = 'skipped', "skip_reason" = 'already_handled', "acted_at" = now()
FROM "run" r
WHERE i."state" = 'queued' AND r."id" = i."run_id" AND r."generation" <> i."generation";
