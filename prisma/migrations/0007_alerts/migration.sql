CREATE TABLE "alert_channel" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "format" TEXT NOT NULL,
    "host" TEXT NOT NULL,
    "sealed" TEXT NOT NULL,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT "alert_channel_pkey" PRIMARY KEY ("id")
);
CREATE UNIQUE INDEX "alert_channel_name_key" ON "alert_channel"("name");

CREATE TABLE "alert_delivery" (
    "id" BIGSERIAL NOT NULL,
    "message_id" UUID NOT NULL DEFAULT gen_random_uuid(),
    "channel_id" TEXT NOT NULL REFERENCES "alert_channel"("id") ON DELETE CASCADE ON UPDATE CASCADE,
    "alert" TEXT NOT NULL,
    "status" TEXT NOT NULL DEFAULT 'PENDING',
    "attempts" INTEGER NOT NULL DEFAULT 0,
    "error" TEXT,
    "due_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "created_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT "alert_delivery_pkey" PRIMARY KEY ("id")
);
CREATE INDEX "alert_delivery_channel_id_status_id_idx" ON "alert_delivery"("channel_id", "status", "id");

CREATE TABLE "alert_watch" (
    "id" INTEGER NOT NULL DEFAULT 1,
    "turn" BIGINT NOT NULL DEFAULT 0,
    "due_at" TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    "memory" TEXT NOT NULL DEFAULT '{}',
    CONSTRAINT "alert_watch_pkey" PRIMARY KEY ("id")
);
INSERT INTO "alert_watch" DEFAULT VALUES;
