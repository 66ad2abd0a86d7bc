-- A cell is one combination of the values that runs are filtered and counted by.
CREATE FUNCTION "run_cell"(
    "workflow" TEXT, "version" INTEGER, "status" TEXT, "kind" TEXT, "effect" TEXT, "destination" TEXT, "incident" TEXT
) RETURNS BIGINT LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hashtextextended(
    "workflow" || ' ' || "version"::text || ' ' || "status" ||
        coalesce(' ' || "kind", ',') || coalesce(' ' || "effect", ',') ||
        coalesce(' ' || "incident", ',') || coalesce(' ' || "destination", ','),
    0
);

-- Serves every combination of filters: the rollup says which cells match, and this has the newest runs of each.
CREATE INDEX "run_cell_id_idx" ON "run" (
    "run_cell"("workflow", "version", "status", "kind", "effect", "destination", "incident"), "id"
);
CREATE INDEX "run_workflow_id_idx" ON "run" ("workflow", "id");
CREATE INDEX "run_incident_ended_at_idx" ON "run" ("incident", "ended_at") WHERE ("status" = 'FAILED');
CREATE INDEX "run_ended_at_id_idx" ON "run" ("ended_at", "id") WHERE ("status" <> 'RUNNING' AND "status" <> 'FAILED');

CREATE TABLE "run_count" (
    "at" TIMESTAMPTZ(3) NOT NULL,
    "cell" BIGINT NOT NULL,
    "runs" BIGINT NOT NULL,
    "seconds" INTEGER NOT NULL,
    "version" INTEGER NOT NULL,
    "workflow" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "kind" TEXT,
    "effect" TEXT,
    "destination" TEXT,
    "incident" TEXT,
    CONSTRAINT "run_count_pkey" PRIMARY KEY ("seconds", "at", "cell")
);

CREATE TABLE "run_count_change" (
    "id" BIGSERIAL NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,
    "runs" BIGINT NOT NULL,
    "version" INTEGER NOT NULL,
    "workflow" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "kind" TEXT,
    "effect" TEXT,
    "destination" TEXT,
    "incident" TEXT,
    CONSTRAINT "run_count_change_pkey" PRIMARY KEY ("id")
);

-- Only appends, so that no commit waits for another's counter. A chore folds the changes into "run_count".
CREATE FUNCTION "count_runs"() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO "run_count_change" ("at", "workflow", "version", "status", "kind", "effect", "destination", "incident", "runs")
        SELECT date_bin('1 second', "created_at", 'epoch'), "workflow", "version", "status", "kind", "effect", "destination", "incident", count(*)
        FROM "added" GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO "run_count_change" ("at", "workflow", "version", "status", "kind", "effect", "destination", "incident", "runs")
        SELECT date_bin('1 second', "created_at", 'epoch'), "workflow", "version", "status", "kind", "effect", "destination", "incident", -count(*)
        FROM "removed" GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER "count_inserted" AFTER INSERT ON "run"
    REFERENCING NEW TABLE AS "added" EXECUTE FUNCTION "count_runs"();
CREATE TRIGGER "count_updated" AFTER UPDATE ON "run"
    REFERENCING OLD TABLE AS "removed" NEW TABLE AS "added" EXECUTE FUNCTION "count_runs"();
CREATE TRIGGER "count_deleted" AFTER DELETE ON "run"
    REFERENCING OLD TABLE AS "removed" EXECUTE FUNCTION "count_runs"();
