ALTER TABLE "live_run"
    ADD COLUMN "queue" TEXT NOT NULL DEFAULT '',
    ADD COLUMN "crashes" INTEGER NOT NULL DEFAULT 0;
UPDATE "live_run" l SET "queue" = r."depth" || ' ' || r."workflow"
FROM "run" r WHERE r."id" = l."run_id" AND r."depth" IS NOT NULL;
DROP INDEX "live_run_wake_at_idx";
CREATE INDEX "live_run_queue_wake_at_idx" ON "live_run" ("queue", "wake_at") WHERE ("wake_at" IS NOT NULL);
CREATE INDEX "live_run_crashes_idx" ON "live_run" ("crashes") WHERE ("crashes" > 1);

CREATE TABLE "pending_abandonment" (
    "id" BIGSERIAL NOT NULL,
    "recovery_id" UUID NOT NULL,
    "root_id" UUID NOT NULL,
    "top_id" UUID NOT NULL,
    "successor" UUID,
    "parent_id" UUID NOT NULL,
    "loop" TEXT,
    "last_child_id" UUID,

    CONSTRAINT "pending_abandonment_pkey" PRIMARY KEY ("recovery_id", "id")
);
CREATE INDEX "pending_abandonment_parent_id_idx" ON "pending_abandonment" ("parent_id");
CREATE INDEX "pending_abandonment_root_id_idx" ON "pending_abandonment" ("root_id");

CREATE TABLE "tree_size" (
    "run_id" UUID NOT NULL,
    "descendants" INTEGER NOT NULL,

    CONSTRAINT "tree_size_pkey" PRIMARY KEY ("run_id")
);
INSERT INTO "tree_size" ("run_id", "descendants")
SELECT "root_id", count(*) FROM "run" WHERE "root_id" IN (SELECT "id" FROM "run") GROUP BY "root_id";
