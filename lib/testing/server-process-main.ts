import { readConfig } from '@/lib/server/config';
import { stopOnSignal } from '@/lib/server/signals';
import { startServer, startWorker } from '@/lib/server/start';

// A test that dies must not leave its server behind.
process.stdin.resume().on('end', () => process.exit(1));

const config = readConfig(process.env);
stopOnSignal(await (process.argv[2] === 'worker' ? startWorker(config) : startServer(config)));
console.log('Seawall is running');
