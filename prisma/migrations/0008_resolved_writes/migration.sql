-- A step that could write and that an operator resolved guards Start over, even if it was never sent.
-- Runs that ended under 0.1.0 lack such steps in "writes".
WITH "resolved" AS (
    SELECT DISTINCT r."id", r."workflow", r."version", "found"[1] AS "step"
    FROM "run" r
    JOIN "journal" j ON j."run_id" = r."id",
    regexp_matches(j."events", '\{"type":"resolved","at":\d+,"step":"([\w-]+)"', 'g') AS "found"
    WHERE r."generation" > 0 AND r."status" IN ('FAILED', 'CANCELLED', 'UNDONE')
), "unlisted" AS (
    SELECT s."id", array_agg(s."step") AS "steps"
    FROM "resolved" s
    JOIN "workflow_version" v USING ("workflow", "version"),
    -- PostgreSQL cannot read JSON that holds a NUL or half of a character.
    json_extract_path(regexp_replace(v."definition", '\\u[0-9a-f]{4}', '\\u0020', 'g')::json, 'vertices', s."step") AS "vertex"
    WHERE (
        "vertex"->>'type' = 'FOR_EACH'
        OR "vertex"->'config'->>'method' IN ('POST', 'PATCH')
        OR "vertex"->'config'->>'idempotent' = 'false'
        OR "vertex"->'config'->'tools' IS NOT NULL
    ) AND NOT EXISTS (
        -- What a step did send, and whether that was undone, is already accounted for.
        SELECT FROM "journal" j WHERE j."run_id" = s."id"
            AND j."events" ~ ('\{"type":"(send|spawn)","at":\d+,"step":"' || s."step" || '"')
    )
    GROUP BY s."id"
)
UPDATE "run" r SET "writes" = r."writes" || u."steps" FROM "unlisted" u WHERE r."id" = u."id";
