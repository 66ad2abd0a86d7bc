CREATE TABLE "data_key" (
    "id" INTEGER NOT NULL,
    "sealed" TEXT NOT NULL,

    CONSTRAINT "data_key_pkey" PRIMARY KEY ("id")
);

ALTER TABLE "run" ADD COLUMN "sealed" TEXT;
