// The process in which seeds are played, one after another, as its parent asks for them. See simulator.ts.
import { installObserver } from './observer';
import { playSeed, type SeedOptions } from './play-seed';
import { Session } from './session';

process.on('disconnect', () => process.exit());
const session = await Session.open(process.argv[2]!);
const emptyDatabase = installObserver(session);
// Whatever happens only once in a process, such as loading WebAssembly, must not happen in a seed.
await playSeed(session, { seed: 0, stormSeconds: 0 });

process.on('message', (options: SeedOptions) => {
  emptyDatabase();
  playSeed(session, options).then(
    (result) => process.send!(result),
    (error: unknown) => {
      console.error(`Seed ${options.seed} could not be played`, error);
      process.exit(1);
    },
  );
});
process.send!('ready');
