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
CREATE INDEX "run_failed_loop_idx" ON "run" ("id") WHERE ("status" = 'FAILED' AND "kind" = 'child_failed');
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

CREATE TABLE "run_sketch" (
    "id" BIGSERIAL NOT NULL,
    "made_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "bits" BYTEA,
    "run_ids" UUID[],
    CONSTRAINT "run_sketch_pkey" PRIMARY KEY ("id")
);
-- Every search reads every sketch, so none is compressed or stored out of line.
ALTER TABLE "run_sketch" ALTER "bits" SET STORAGE PLAIN, ALTER "run_ids" SET STORAGE PLAIN;

CREATE TABLE "run_unsketched" ("run_id" UUID NOT NULL);

-- Only appends, so that no commit waits for another. Chores fold the rows into "run_count" and "run_sketch".
CREATE FUNCTION "note_run_changes"() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO "run_count_change" ("at", "workflow", "version", "status", "kind", "effect", "destination", "incident", "runs")
        SELECT date_bin('1 second', "created_at", 'epoch'), "workflow", "version", "status", "kind", "effect", "destination", "incident", count(*)
        FROM "added" GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
        INSERT INTO "run_unsketched" SELECT "id" FROM "added" WHERE TG_OP = 'INSERT' OR "error" IS NOT NULL;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO "run_count_change" ("at", "workflow", "version", "status", "kind", "effect", "destination", "incident", "runs")
        SELECT date_bin('1 second', "created_at", 'epoch'), "workflow", "version", "status", "kind", "effect", "destination", "incident", -count(*)
        FROM "removed" GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER "inserted" AFTER INSERT ON "run"
    REFERENCING NEW TABLE AS "added" EXECUTE FUNCTION "note_run_changes"();
CREATE TRIGGER "updated" AFTER UPDATE ON "run"
    REFERENCING OLD TABLE AS "removed" NEW TABLE AS "added" EXECUTE FUNCTION "note_run_changes"();
CREATE TRIGGER "deleted" AFTER DELETE ON "run"
    REFERENCING OLD TABLE AS "removed" EXECUTE FUNCTION "note_run_changes"();
