import { clock, type Timer } from '@/lib/core/clock';
import type { DatabaseLog, Sql } from './database';

const READ_EVERY_MS = 1000;
/** The first reading includes the time to connect, so it is imprecise. */
const FIRST_READINGS = 3;
const NOTABLE_SKEW_MS = 2000;

async function takeReading(sql: Sql): Promise<void> {
  const askedAt = clock.monotonic();
  const [row] = await sql.query<{ time: number }>(
    'select extract(epoch from clock_timestamp()) * 1000 as time',
  );
  if (row) clock.correct({ time: row.time, askedAt, answeredAt: clock.monotonic() });
}

/** Sets this process's `clock` by PostgreSQL's. */
export async function setClock(sql: Sql): Promise<void> {
  for (let reading = 0; reading < FIRST_READINGS; reading++) await takeReading(sql);
}

/** Keeps `clock` with PostgreSQL's through drift and failovers, until the function that it returns is called. */
export function followClock(sql: Sql, log?: DatabaseLog): () => void {
  let reportedSkewMs = 0;
  let timer: Timer | undefined;

  function reportSkew() {
    // eslint-disable-next-line no-restricted-syntax -- This is the one comparison with the machine's clock.
    const skewMs = Date.now() - clock.now();
    if (Math.abs(skewMs - reportedSkewMs) < NOTABLE_SKEW_MS) return;
    reportedSkewMs = skewMs;
    if (Math.abs(skewMs) < NOTABLE_SKEW_MS) return;
    const skew = `${Math.round(Math.abs(skewMs) / 1000)} s ${skewMs > 0 ? 'ahead of' : 'behind'}`;
    log?.warn({ skewMs }, `This machine's clock is ${skew} the database's. Runs go by the database's`);
  }

  async function read() {
    // The clock runs on by itself through an outage, which the engine reports.
    await takeReading(sql).then(reportSkew, () => {});
    timer &&= clock.setTimeout(() => void read(), READ_EVERY_MS).unref();
  }

  reportSkew();
  timer = clock.setTimeout(() => void read(), READ_EVERY_MS).unref();
  return () => {
    clock.clearTimeout(timer);
    timer = undefined;
  };
}
