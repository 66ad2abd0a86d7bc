import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Route } from '@/lib/contracts/route';
import type { Context } from '@/lib/features/context';
import { content, type Reply } from '@/lib/features/reply';
import { measureDatabase, measureEngine } from './measure';

const ofProcess = new Registry();
let watchesProcess = false;

const requests = new Histogram({
  name: 'seawall_http_request_duration_seconds',
  help: 'API calls answered by this server',
  labelNames: ['method', 'route', 'status'],
  buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10],
  registers: [ofProcess],
});

export function recordRequest({ method, path }: Route, status: number, ms: number): void {
  requests.observe({ method, route: path, status }, ms / 1000);
}

export async function renderMetrics(context: Context): Promise<Reply> {
  // Watching the event loop keeps a timer busy, so it starts only once somebody scrapes.
  if (!watchesProcess) collectDefaultMetrics({ register: ofProcess });
  watchesProcess = true;

  const registry = Registry.merge([ofProcess]);
  for (const [name, help, samples] of [...measureEngine(context), ...(await measureDatabase(context))]) {
    if (!samples[0]) continue;
    const options = {
      name: `seawall_${name}`,
      help,
      labelNames: Object.keys(samples[0][0]),
      registers: [registry],
    };
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
    for (const [labels, value] of samples) metric.inc(labels, value);
  }
  return content(await registry.metrics(), registry.contentType);
}
