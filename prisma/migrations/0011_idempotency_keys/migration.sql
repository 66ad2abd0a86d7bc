CREATE TABLE "idempotency_key" (
    "id" TEXT NOT NULL,
    "sealed" TEXT NOT NULL,
    "answered" BOOLEAN NOT NULL,
    "expires_at" TIMESTAMPTZ(3) NOT NULL,
    CONSTRAINT "idempotency_key_pkey" PRIMARY KEY ("id")
);
CREATE INDEX "idempotency_key_expires_at_idx" ON "idempotency_key"("expires_at");
