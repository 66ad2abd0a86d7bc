import { type Destination, type Script, startDestination } from '@/lib/testing/destination';
import { afterScenario } from './clean-up';

/** A destination that closes with the scenario. */
export async function startMock(fallback?: Script): Promise<Destination> {
  const mock = await startDestination(fallback);
  afterScenario(mock.close);
  return mock;
}
