-- Each process used to have a retention of its own, and the database does not know what it was. So an installation
-- that exists gets none, and keeps every run until an admin has chosen.
ALTER TABLE "installation"
  ADD COLUMN "retention_days" DOUBLE PRECISION,
  ADD COLUMN "retention_set_by" TEXT,
  ADD COLUMN "console_url_is_public" BOOLEAN NOT NULL DEFAULT false;

-- Seawall listens on plain HTTP, so only SEAWALL_PUBLIC_URL can have given such an address.
UPDATE "installation" SET "console_url_is_public" = true WHERE "console_url" LIKE 'https://%';
