import type { Config } from '@/lib/server/config';
import { stopOnSignal } from '@/lib/server/signals';
import { startDemo } from './start-demo';
import { GUIDE, RENEWALS } from './story';

/** Plays the outage and gives the way in. It serves until it is told to stop. */
export async function runDemo(config: Config): Promise<{ link: string; guide: string }> {
  const demo = await startDemo(config);
  stopOnSignal(demo);
  await demo.play().catch(async (error: unknown) => {
    await demo.stop();
    throw error;
  });
  const link = await demo.createSignInLink();
  const guide = `
The Seawall demo is running. This link signs you in, once:

  ${link}

${RENEWALS} renewals have just met a payment gateway that is down. What is red, and what cures it:

${GUIDE.map((line) => `  ${line}`).join('\n')}

Ctrl-C stops the demo and deletes its data.`;
  return { link, guide };
}
