CREATE TABLE "large_value" (
    "run_id" UUID NOT NULL,
    "id" TEXT NOT NULL,
    "json" TEXT NOT NULL,
    "sealed" TEXT,

    CONSTRAINT "large_value_pkey" PRIMARY KEY ("run_id","id")
);

-- Earlier releases took any number of signals of 1 MiB for one run, and kept each payload in its mail.
-- The text is cut by position, because the JSON operators refuse \u0000.
WITH signal AS (
    SELECT run_id, id, message, strpos(message, ',"payload":') + 10 AS head_length,
        length(substring(right(message, 2000) FROM ',"actor":"(?:[^"\\]|\\.)*"\}$')) AS tail_length
    FROM "mail" WHERE octet_length(message) > 4096 AND starts_with(message, '{"type":"signal"')
), moved AS (
    INSERT INTO "large_value" (run_id, id, json)
    SELECT run_id, 'mail-' || id, substr(message, head_length + 1, length(message) - head_length - tail_length)
    FROM signal WHERE tail_length IS NOT NULL
    RETURNING run_id, id, octet_length(json) AS bytes
)
UPDATE "mail" m SET message = left(m.message, strpos(m.message, ',"payload":') + 10)
    || format('null,"large":{"payload":{"id":"%s","bytes":%s}}', moved.id, moved.bytes)
    || substring(right(m.message, 2000) FROM ',"actor":"(?:[^"\\]|\\.)*"\}$')
FROM moved WHERE m.run_id = moved.run_id AND 'mail-' || m.id = moved.id;
