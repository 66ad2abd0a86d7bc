import { z } from 'zod';
import { route } from './route';

export const getHealth = route({
  method: 'GET',
  path: '/health',
  summary: '200 while the database and the engine loop are alive, otherwise 503',
  access: 'public',
  response: z.object({ status: z.literal('ok') }),
});
