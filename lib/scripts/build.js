// @ts-check
// `node lib/scripts/build.js [client] [server] [console]`
import { make } from './make.js';

await make(/** @type {import('./make.js').Target[]} */ (process.argv.slice(2)));
