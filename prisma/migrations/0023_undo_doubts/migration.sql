ALTER TABLE "run" ADD COLUMN "undo_doubts" TEXT[];
