// @ts-check
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { NodeFS } from '@electric-sql/pglite/nodefs';

const SETTINGS = [
  // PGlite's fdatasync does nothing, and its fsync calls the hook below.
  'wal_sync_method=fsync',
  'shared_buffers=128MB',
  'work_mem=16MB',
  'random_page_cost=1.1',
  'max_wal_size=512MB',
  'timezone=UTC',
  'log_min_messages=fatal',
];

/**
 * @typedef {object} EmscriptenNodeFs
 * @property {{fsync?: (stream: {nfd: number}) => number}} stream_ops
 * @property {(operation: () => void) => void} tryFSOperation
 */

/** As shipped, PGlite's file system never syncs. */
class SyncingFs extends NodeFS {
  /**
   * @override
   * @type {NodeFS['init']}
   */
  async init(pglite, options) {
    const addFsync = (/** @type {object} */ module) => {
      const { NODEFS } = /** @type {{NODEFS: EmscriptenNodeFs}} */ (module);
      NODEFS.stream_ops.fsync = (stream) => {
        NODEFS.tryFSOperation(() => fs.fsyncSync(stream.nfd));
        return 0;
      };
    };
    return super.init(pglite, { ...options, preRun: [...(options.preRun ?? []), addFsync] });
  }
}

/** @param {string} path */
function syncPath(path) {
  const descriptor = fs.openSync(path, 'r');
  fs.fsyncSync(descriptor);
  fs.closeSync(descriptor);
}

/**
 * Built aside and renamed, so that a crash cannot leave half a database.
 * @param {string} folder
 */
async function createCluster(folder) {
  const draft = `${folder}.new`;
  fs.rmSync(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  for (const name of ['.', ...fs.readdirSync(draft, { recursive: true, encoding: 'utf8' })]) {
    syncPath(join(draft, name));
  }
  fs.renameSync(draft, folder);
  syncPath(dirname(folder));
}

/**
 * @param {string} folder
 * @param {(line: string) => void} onFatal Called with PostgreSQL's message when it fails for good.
 */
export async function openPglite(folder, onFatal) {
  if (!fs.existsSync(folder)) await createCluster(folder);
  return PGlite.create({
    fs: new SyncingFs(folder),
    startParams: [
      ...PGlite.defaultStartParams.filter((parameter) => parameter !== '-F'),
      ...SETTINGS.flatMap((setting) => ['-c', setting]),
    ],
    onStderr(line) {
      if (/\b(PANIC|FATAL): /.test(line)) onFatal(line);
      return false;
    },
  });
}
