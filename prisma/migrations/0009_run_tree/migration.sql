ALTER TABLE "run"
    ADD COLUMN "root_id" UUID,
    ADD COLUMN "phase" TEXT NOT NULL DEFAULT 'forward',
    ADD COLUMN "abandoned_by" UUID,
    ADD COLUMN "loop_concurrency" INTEGER,
    ADD COLUMN "resumed_at" TIMESTAMPTZ(3),
    ADD COLUMN "restored" BOOLEAN;
ALTER TABLE "live_run" ADD COLUMN "awaits_slot_of" UUID;
CREATE INDEX "live_run_awaits_slot_of_idx" ON "live_run" ("awaits_slot_of") WHERE ("awaits_slot_of" IS NOT NULL);
ALTER TABLE "recovery_item" ADD COLUMN "brought" BOOLEAN NOT NULL DEFAULT false;

-- Until now all of this was worked out anew from statuses, recoveries and journals. It is worked out once more here.

-- A cancel can have ended an Undo, which leaves the item skipped, so the journal and the mail decide.
UPDATE "run" r SET "phase" = 'undo'
WHERE r."id" IN (
    SELECT i."run_id" FROM "recovery_item" i JOIN "recovery" v ON v."id" = i."recovery_id"
    WHERE v."action" = 'undo' AND i."acted_at" IS NOT NULL
) AND (
    EXISTS (SELECT FROM "journal" j WHERE j."run_id" = r."id" AND j."events" ~ '\{"type":"undo","at":\d+,"allowRepeat":')
    OR EXISTS (SELECT FROM "mail" m WHERE m."run_id" = r."id" AND starts_with(m."message", '{"type":"undo"'))
);

-- A run that is being cancelled has its cancel in the mail, or has read it and waits for a call in flight.
UPDATE "run" r SET "abandoned_by" = r."id"
WHERE r."status" = 'CANCELLED' OR (r."status" = 'RUNNING' AND r."id" IN (
    SELECT i."run_id" FROM "recovery_item" i JOIN "recovery" v ON v."id" = i."recovery_id"
    WHERE v."action" = 'cancel' AND i."state" = 'issued'
));

CREATE TEMPORARY TABLE "abandonment" ON COMMIT DROP AS
SELECT p."id", NULL::text AS "loop", coalesce(p."ended_at", now()) AS "at", NULL::uuid AS "recovery_id"
FROM "run" p
WHERE p."id" IN (SELECT "parent_id" FROM "run")
    AND (p."status" IN ('RESOLVED', 'SUPERSEDED') OR p."phase" = 'undo' OR p."abandoned_by" IS NOT NULL)
UNION ALL
SELECT j."run_id", "found"[2], to_timestamp("found"[1]::float8 / 1000), (
    SELECT i."recovery_id" FROM "recovery_item" i JOIN "recovery" v ON v."id" = i."recovery_id"
    WHERE i."run_id" = j."run_id" AND v."mode" = 'continue' AND i."state" <> 'skipped'
    ORDER BY abs(extract(epoch FROM i."acted_at") * 1000 - "found"[1]::numeric) LIMIT 1
)
FROM "journal" j, regexp_matches(j."events", '\{"type":"resolved","at":(\d+),"step":"([\w-]+)"', 'g') AS "found"
WHERE j."run_id" IN (SELECT "id" FROM "run" WHERE "generation" > 0 AND "id" IN (SELECT "parent_id" FROM "run"));

-- Two kinds of child were wanted though their parent was not, and they go on: one that an operator started over
-- afterwards, and one that was resolved along with its parent.
WITH RECURSIVE "below" AS (
    SELECT a."id", a."id" AS "top_id", a."loop", a."at", a."recovery_id" FROM "abandonment" a
    UNION ALL
    SELECT c."id", b."top_id", NULL, b."at", b."recovery_id"
    FROM "below" b JOIN "run" c ON c."parent_id" = b."id" AND c."parent_vertex" = coalesce(b."loop", c."parent_vertex")
    WHERE NOT (c."supersedes" IS NOT NULL AND c."created_at" > b."at") AND NOT EXISTS (
        SELECT FROM "recovery_item" i
        WHERE i."run_id" = c."id" AND i."recovery_id" = b."recovery_id" AND i."state" <> 'skipped'
    )
), "marked" AS (
    UPDATE "run" r SET "abandoned_by" = b."top_id" FROM "below" b WHERE r."id" = b."id" AND b."id" <> b."top_id"
    RETURNING r."id", r."status", r."phase"
)
INSERT INTO "mail" ("run_id", "message")
SELECT "id", format('{"type":"cancel","at":%s}', floor(extract(epoch FROM now()) * 1000))
FROM "marked" WHERE "status" = 'RUNNING' AND "phase" = 'forward';

-- Retention may have removed the top of a tree. The highest run that a child still names then stands for its root.
WITH RECURSIVE "member" AS (
    SELECT c."id", c."parent_id" AS "root_id" FROM "run" c
    WHERE c."parent_id" IS NOT NULL
        AND NOT EXISTS (SELECT FROM "run" p WHERE p."id" = c."parent_id" AND p."parent_id" IS NOT NULL)
    UNION ALL
    SELECT c."id", m."root_id" FROM "member" m JOIN "run" c ON c."parent_id" = m."id"
), "loop" AS MATERIALIZED (
    SELECT v."workflow", v."version", "vertex"."key" AS "vertex",
        coalesce(("vertex"."value"->'config'->>'concurrency')::numeric::integer, 1000) AS "concurrency"
    FROM "workflow_version" v,
    -- PostgreSQL cannot read JSON that holds a NUL or half of a character.
    json_each(regexp_replace(v."definition", '\\u[0-9a-f]{4}', '\\u0020', 'g')::json->'vertices') AS "vertex"
    WHERE "vertex"."value"->>'type' = 'FOR_EACH'
)
UPDATE "run" r SET "root_id" = m."root_id", "loop_concurrency" = l."concurrency"
FROM "member" m
JOIN "run" c ON c."id" = m."id"
LEFT JOIN "run" p ON p."id" = c."parent_id"
LEFT JOIN "loop" l ON (l."workflow", l."version", l."vertex") = (p."workflow", p."version", c."parent_vertex")
WHERE r."id" = m."id";
