// The service that every engine calls. POST /step/N adds one to `value`; POST /tally gives and clears the counts.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

let tally: Record<string, number> = {};

function answer(path: string, text: string): unknown {
  if (path === '/tally') {
    const counted = tally;
    tally = {};
    return counted;
  }
  const { run, step, value } = JSON.parse(text) as { run: string; step: number; value: number };
  tally[step] = (tally[step] ?? 0) + 1;
  return { run, value: value + 1 };
}

const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  let text = '';
  request.on('data', (chunk) => (text += chunk));
  request.on('end', () => {
    const body = JSON.stringify(answer(request.url ?? '', text));
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': body.length }).end(body);
  });
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () =>
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
