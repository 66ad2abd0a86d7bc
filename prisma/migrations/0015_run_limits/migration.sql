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
