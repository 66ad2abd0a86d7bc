import { z } from 'zod';
import { route } from './route';

export const getHealth = route('GET', '/health', {
  summary: '200 while the database answers and the engine moves runs, otherwise 503 with the cause',
  access: 'public',
  response: z.object({ status: z.literal('ok') }),
});

export const getMetrics = route('GET', '/metrics', {
  summary: "Metrics in Prometheus's text format",
  access: 'viewer',
  rawResponse: ['text/plain'],
});

export const getOpenApi = route('GET', '/openapi.json', {
  summary: 'This API as an OpenAPI 3.1 document',
  access: 'viewer',
  rawResponse: ['application/json'],
});
