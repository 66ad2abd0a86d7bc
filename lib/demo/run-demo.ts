import type { Config } from '@/lib/server/config';
import { stopOnSignal } from '@/lib/server/signals';
import { startDemo } from './start-demo';
import { GUIDE, RENEWALS } from './story';

/** Plays the outage, prints the way in, and serves until it is told to stop. */
export async function runDemo(config: Config): Promise<void> {
  const demo = await startDemo(config);
  stopOnSignal(demo);
  await demo.play().catch(async (error: unknown) => {
    await demo.stop();
    throw error;
  });
  console.log(`
The Seawall demo is running. This link signs you in, once:

  ${await demo.createSignInLink()}

${RENEWALS} renewals have just met a payment gateway that is down. What is red, and what cures it:

${GUIDE.map((line) => `  ${line}`).join('\n')}

Ctrl-C stops the demo and deletes its data.`);
}
