CREATE TABLE "destination" (
    "name" TEXT NOT NULL,
    "paused" BOOLEAN NOT NULL DEFAULT false,
    "max_rate" DOUBLE PRECISION,
    "max_concurrency" INTEGER,
    "last_success_at" TIMESTAMPTZ(3),
    "last_failure_at" TIMESTAMPTZ(3),
    "down" BOOLEAN,
    "keeper" INTEGER,
    "cut_rate" DOUBLE PRECISION,
    "held_until" TIMESTAMPTZ(3),

    CONSTRAINT "destination_pkey" PRIMARY KEY ("name")
);

CREATE INDEX "destination_restricted_idx" ON "destination"("name")
    WHERE (paused OR max_rate IS NOT NULL OR max_concurrency IS NOT NULL OR keeper IS NOT NULL OR cut_rate IS NOT NULL);

CREATE TABLE "destination_sample" (
    "destination" TEXT NOT NULL,
    "at" TIMESTAMPTZ(0) NOT NULL,
    "worker" INTEGER NOT NULL,
    "rate" DOUBLE PRECISION NOT NULL,
    "limited" BOOLEAN NOT NULL,
    "succeeded" INTEGER NOT NULL,
    "rejected" INTEGER NOT NULL,
    "failed" INTEGER NOT NULL,
    "in_flight" INTEGER NOT NULL,
    "waiting" INTEGER NOT NULL,

    CONSTRAINT "destination_sample_pkey" PRIMARY KEY ("destination", "at", "worker")
);
