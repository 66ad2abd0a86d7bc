ALTER TABLE "access_link" ADD COLUMN "created_by" TEXT NOT NULL DEFAULT 'unknown', ADD COLUMN "owner_id" TEXT;
ALTER TABLE "api_token" ADD COLUMN "owner_id" TEXT;
ALTER TABLE "sign_in_counter" ADD COLUMN "email_hash" TEXT;

ALTER TABLE "access_link" ADD CONSTRAINT "access_link_owner_id_fkey" FOREIGN KEY ("owner_id")
  REFERENCES "app_user"("id") ON DELETE CASCADE ON UPDATE CASCADE;
ALTER TABLE "api_token" ADD CONSTRAINT "api_token_owner_id_fkey" FOREIGN KEY ("owner_id")
  REFERENCES "app_user"("id") ON DELETE SET NULL ON UPDATE CASCADE;

-- A token belongs to the user who made it, or to the owner of the token that made it.
WITH RECURSIVE owned AS (
  SELECT t."name", u."id" AS "owner_id" FROM "api_token" t JOIN "app_user" u ON u."email" = t."created_by"
  UNION
  SELECT t."name", owned."owner_id" FROM "api_token" t JOIN owned ON t."created_by" = 'token ' || owned."name"
)
UPDATE "api_token" SET "owner_id" = owned."owner_id" FROM owned WHERE owned."name" = "api_token"."name";

-- Only the audit log knows who made each open password link.
UPDATE "access_link" l SET "created_by" = coalesce((
  SELECT a."actor" FROM "audit" a JOIN "app_user" u ON u."email" = a."subject"
  WHERE u."id" = l."user_id" AND a."action" IN ('user.add', 'user.password_link', 'user.recover_admin')
  ORDER BY a."id" DESC LIMIT 1
), 'unknown') WHERE "purpose" = 'password';

UPDATE "access_link" l SET "owner_id" = coalesce(
  (SELECT "id" FROM "app_user" WHERE "email" = l."created_by" AND "role" = 'admin'),
  (SELECT "owner_id" FROM "api_token" WHERE 'token ' || "name" = l."created_by")
) WHERE "purpose" = 'password';

-- A link that no present admin answers for may be a former admin's.
DELETE FROM "access_link"
WHERE "purpose" = 'password' AND "created_by" NOT IN ('admin token', 'command line')
  AND NOT EXISTS (SELECT FROM "app_user" WHERE "id" = "owner_id" AND "role" = 'admin');
