CREATE TABLE "catalog" (
    "id" INTEGER NOT NULL DEFAULT 1,
    "epoch" INTEGER NOT NULL DEFAULT 0,
    CONSTRAINT "catalog_pkey" PRIMARY KEY ("id")
);
INSERT INTO "catalog" DEFAULT VALUES;

CREATE TABLE "workflow" (
    "name" TEXT NOT NULL,
    "latest_version" INTEGER NOT NULL,
    "live_version" INTEGER NOT NULL,
    "candidate_version" INTEGER,
    "candidate_percent" INTEGER NOT NULL DEFAULT 0,
    CONSTRAINT "workflow_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "workflow_version" (
    "workflow" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "definition" TEXT NOT NULL,
    "source" TEXT NOT NULL,
    "published_by" TEXT NOT NULL,
    "published_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "rolled_back" BOOLEAN NOT NULL DEFAULT false,
    CONSTRAINT "workflow_version_pkey" PRIMARY KEY ("workflow", "version")
);

CREATE TABLE "secret" (
    "name" TEXT NOT NULL,
    "sealed" TEXT NOT NULL,
    "updated_by" TEXT NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT "secret_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "variable" (
    "name" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "updated_by" TEXT NOT NULL,
    "updated_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT "variable_pkey" PRIMARY KEY ("name")
);

CREATE TABLE "run" (
    "id" UUID NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL,
    "ended_at" TIMESTAMPTZ(3),
    "version" INTEGER NOT NULL,
    "generation" INTEGER NOT NULL DEFAULT 0,
    "status" TEXT NOT NULL DEFAULT 'RUNNING',
    "workflow" TEXT NOT NULL,
    "first_outcome" TEXT,
    "incident" TEXT,
    "kind" TEXT,
    "effect" TEXT,
    "destination" TEXT,
    "sent" BOOLEAN,
    "retry_safe_until" TIMESTAMPTZ(3),
    "failed_vertices" TEXT[],
    "writes" TEXT[],
    "undoable" TEXT[],
    "undo_uncertain" BOOLEAN,
    "parent_id" UUID,
    "parent_vertex" TEXT,
    "item_index" INTEGER,
    "depth" INTEGER,
    "supersedes" UUID,
    "superseded_by" UUID,
    "trigger" TEXT NOT NULL,
    "trace_id" TEXT,
    "key" TEXT,
    "error" TEXT,
    "input" TEXT NOT NULL,
    "item" TEXT,
    "output" TEXT,
    CONSTRAINT "run_pkey" PRIMARY KEY ("id")
);
CREATE UNIQUE INDEX "run_workflow_key_key" ON "run" ("workflow", "key") WHERE ("key" IS NOT NULL);
CREATE INDEX "run_parent_id_status_idx" ON "run" ("parent_id", "status") WHERE ("parent_id" IS NOT NULL);

CREATE TABLE "journal" (
    "run_id" UUID NOT NULL,
    "seq" INTEGER NOT NULL,
    "events" TEXT NOT NULL,
    CONSTRAINT "journal_pkey" PRIMARY KEY ("run_id", "seq")
);

CREATE TABLE "worker" (
    "id" SERIAL NOT NULL,
    "name" TEXT NOT NULL,
    "last_batch" BIGINT NOT NULL DEFAULT 0,
    "heartbeat_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT "worker_pkey" PRIMARY KEY ("id")
);

CREATE TABLE "live_run" (
    "run_id" UUID NOT NULL,
    "wake_at" TIMESTAMPTZ(3),
    "owner" INTEGER,
    "bytes" INTEGER NOT NULL DEFAULT 0,
    "lane" TEXT,
    CONSTRAINT "live_run_pkey" PRIMARY KEY ("run_id")
);
CREATE INDEX "live_run_lane_run_id_idx" ON "live_run" ("lane", "run_id") WHERE ("lane" IS NOT NULL);
CREATE INDEX "live_run_wake_at_idx" ON "live_run" ("wake_at") WHERE ("wake_at" IS NOT NULL);

CREATE TABLE "mail" (
    "id" BIGSERIAL NOT NULL,
    "run_id" UUID NOT NULL,
    "dormant" BOOLEAN NOT NULL DEFAULT false,
    "message" TEXT NOT NULL,
    CONSTRAINT "mail_pkey" PRIMARY KEY ("run_id", "id")
);
CREATE INDEX "mail_id_idx" ON "mail" ("id") WHERE (NOT "dormant");

CREATE TABLE "recovery" (
    "id" UUID NOT NULL,
    "action" TEXT NOT NULL,
    "mode" TEXT,
    "status" TEXT NOT NULL DEFAULT 'RUNNING',
    "paused_reason" TEXT,
    "actor" TEXT NOT NULL,
    "reason" TEXT NOT NULL,
    "request" TEXT NOT NULL,
    "pace" TEXT,
    "final_counts" TEXT,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "ended_at" TIMESTAMPTZ(3),
    CONSTRAINT "recovery_pkey" PRIMARY KEY ("id")
);
CREATE INDEX "recovery_id_idx" ON "recovery" ("id") WHERE ("final_counts" IS NULL);

CREATE TABLE "recovery_item" (
    "recovery_id" UUID NOT NULL,
    "run_id" UUID NOT NULL,
    "generation" INTEGER NOT NULL,
    "state" TEXT NOT NULL,
    "skip_reason" TEXT,
    "incident" TEXT,
    "acted_at" TIMESTAMPTZ(3),
    CONSTRAINT "recovery_item_pkey" PRIMARY KEY ("run_id", "recovery_id")
);
CREATE INDEX "recovery_item_recovery_id_state_run_id_idx" ON "recovery_item" ("recovery_id", "state", "run_id");

CREATE TABLE "audit" (
    "id" BIGSERIAL NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "actor" TEXT NOT NULL,
    "action" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "reason" TEXT NOT NULL DEFAULT '',
    "detail" TEXT NOT NULL DEFAULT 'null',
    CONSTRAINT "audit_pkey" PRIMARY KEY ("id")
);

-- Workers cache routing, secrets and variables, and compare epochs whenever they start runs. Starts share
-- advisory lock 1, so no run can start on the old routing once a change has committed.
CREATE FUNCTION "advance_catalog_epoch"() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(7301, 1);
    UPDATE "catalog" SET "epoch" = "epoch" + 1;
    RETURN NULL;
END $$;
CREATE TRIGGER "changed" BEFORE INSERT OR UPDATE OR DELETE ON "workflow" EXECUTE FUNCTION "advance_catalog_epoch"();
CREATE TRIGGER "changed" BEFORE INSERT OR UPDATE OR DELETE ON "secret" EXECUTE FUNCTION "advance_catalog_epoch"();
CREATE TRIGGER "changed" BEFORE INSERT OR UPDATE OR DELETE ON "variable" EXECUTE FUNCTION "advance_catalog_epoch"();
