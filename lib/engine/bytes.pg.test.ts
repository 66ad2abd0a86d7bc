import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { asCurl } from '@/lib/client/curl';
import { compiledCall, prepareCall, sendOnce } from '@/lib/testing/calls';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { modelSays } from '@/lib/testing/model-replies';
import { call, publish, recover, runToEnd } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const latin1 = (text: string) => Buffer.from(text, 'latin1');
const PDF = Buffer.concat([
  latin1('%PDF-1.7\n%\xe2\xe3\xcf\xd3\nstream\n'),
  deflateSync('a page'),
  Buffer.alloc(3),
]);
const XML = '<?xml version="1.0" encoding="ISO-8859-1"?><name>Müller</name>';

/** Keeps the bytes that arrive. The first upload to /flaky is refused. */
async function startStore() {
  const uploads = [];
  const server = createServer(async (request, response) => {
    const { url, headers } = request;
    const isFirst = !uploads.some((upload) => upload.url === url);
    uploads.push({ url, type: headers['content-type'], bytes: await buffer(request) });
    response.writeHead(url === '/flaky' && isFirst ? 400 : 204).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = async () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, uploads, close };
}

const app = forThisFile(startTestApp);
const files = forThisFile(startDestination);
const store = forThisFile(startStore);

/** Read by Node's own parser. */
const formOf = ({ type, bytes }) => new Response(bytes, { headers: { 'content-type': type } }).formData();

test.each([
  ['a PDF', 'application/pdf', PDF, undefined],
  ['a PDF that is given a charset', 'application/pdf;charset=ISO-8859-1', PDF, undefined],
  ['Latin-1 with no charset', 'text/plain', latin1('Müller'), undefined],
  ['XML whose prolog says ISO-8859-1', 'application/xml', latin1(XML), XML],
  ['declared windows-1252', 'text/csv; charset=windows-1252', latin1('M\xfcller;\x805'), 'Müller;€5'],
  ['Shift_JIS', 'text/plain; charset=Shift_JIS', Buffer.from('93fa967b', 'hex'), '日本'],
  ['UTF-8 with a byte order mark', 'text/csv', Buffer.from('\ufeffa,é\r\n'), '\ufeffa,é\r\n'],
])('%s is fetched and sent on unchanged', async (_, type, bytes, text) => {
  const url = files.on('/file', { headers: { 'content-type': type }, body: bytes });
  const content = text ? { text: '{{ steps.get.body }}' } : { base64: '{{ steps.get.body.base64 }}' };
  const headers = { 'Content-Type': "{{ steps.get.headers['content-type'] }}" };
  const workflow = await publish(app.api, {
    get: call(url, { method: 'GET' }),
    put: call(store.url, { method: 'PUT', headers, ...content }, { after: ['get'] }),
  });
  const run = await runToEnd(app.api, workflow);
  expect(run.steps.get.output.body).toEqual(text ?? { base64: bytes.toString('base64') });
  expect(store.uploads.at(-1)).toEqual({ url: '/', type, bytes });
});

test.each([PDF, Buffer.from('\ufeffé\0')])(
  'one template passes on a file of either kind: %#',
  async (bytes) => {
    const base64 = "{{ type(steps.get.body) == 'string' ? base64(steps.get.body) : steps.get.body.base64 }}";
    const get = call(files.on('/either', { body: bytes }), { method: 'GET' });
    await runToEnd(
      app.api,
      await publish(app.api, { get, put: call(store.url, { base64 }, { after: ['get'] }) }),
    );
    expect(store.uploads.at(-1)).toMatchObject({ type: 'application/octet-stream', bytes });
  },
);

test('`multipart` sends fields and files, and a Retry and curl send the same bytes', async () => {
  const name = 'a"; filename="x\r\nX-Evil: 1';
  const multipart = {
    note: '{{ input.note }}',
    tag: ['a', 1.5, null],
    [name]: true,
    file: { filename: '{{ input.name }}', contentType: 'application/pdf', base64: '{{ input.pdf }}' },
    csv: { filename: 'Müller.csv', text: 'a,b\n' },
  };
  const workflow = await publish(app.api, { upload: call(`${store.url}/flaky`, { multipart }) });
  const boundary = prepareCall({ url: store.url, method: 'POST', multipart: {} }).shown.bytes[0].trim();
  const note = `é\nx\r\n${boundary}\r\n`;
  const run = await runToEnd(app.api, workflow, { note, name, pdf: PDF.toString('base64url') });
  await recover(app.api, { action: 'retry', runIds: [run.id] });
  const command = asCurl(run.steps.upload.attempts[0].request);
  await promisify(execFile)('bash', ['-c', `${command} --silent --noproxy '*'`]);

  const [first, ...others] = store.uploads.filter(({ url }) => url === '/flaky');
  expect(others).toEqual([first, first]);
  const form = await formOf(first);
  expect([...form.keys()]).toEqual(['note', 'tag', 'tag', name, 'file', 'csv']);
  expect([form.get('note'), form.getAll('tag'), form.get(name)]).toEqual([note, ['a', '1.5'], 'true']);
  const file = form.get('file');
  expect([file.name, file.type, Buffer.from(await file.arrayBuffer())]).toEqual([
    name,
    'application/pdf',
    PDF,
  ]);
  expect([form.get('csv').name, await form.get('csv').text()]).toEqual(['Müller.csv', 'a,b\n']);
});

test.each([
  [{ base64: '{{ input }}' }, 'not base64!', 'base64 is not valid base64'],
  [{ base64: '{{ input }}' }, 'YQ==YQ==', 'base64 is not valid base64'],
  [{ base64: '{{ input }}' }, 1234, 'base64 must be text, not of type number'],
  [{ multipart: { f: { base64: '{{ input }}' } } }, 'Y', 'multipart.f.base64 is not valid base64'],
  [{ multipart: { f: '{{ input }}' } }, { a: 1 }, 'multipart.f is an object, so it takes `base64` or `text`'],
  [{ multipart: { f: { text: '', contentType: '{{ input }}' } } }, 'a\r\nb: c', 'must be one line'],
  [{ multipart: { f: '{{ input }}' } }, '\ud800', 'multipart.f holds half of a Unicode character'],
  [{ text: '{{ input }}' }, '\ud800', 'text holds half of a Unicode character'],
  [
    { text: '{{ input }}', headers: { 'content-type': 'text/plain; charset=latin1' } },
    '日',
    'charset latin1',
  ],
])('%j is not sent with %j', (config, input, message) => {
  expect(() => sendOnce({ url: store.url, method: 'POST', ...config }, { input })).toThrow(message);
});

test.each([
  [{ method: 'PUT', base64: 'YQ==', text: 'a' }, 'cannot be sent together'],
  [{ multipart: { a: 1 } }, 'needs a `method`'],
  [{ method: 'POST', multipart: { a: 1 }, headers: { 'Content-Type': 'multipart/form-data' } }, 'boundary'],
])('%j is refused at publishing', (config, message) => {
  expect(() => compiledCall({ url: store.url, ...config })).toThrow(message);
});

test("an agent's tool sends bytes, and its model is told of base64 that is not valid", async () => {
  const says = (data: string) => modelSays.anthropic({ tools: [['save', { data }]] });
  files.on(
    '/v1/messages',
    says('not base64!'),
    says(PDF.toString('base64')),
    modelSays.anthropic({ text: 'Saved' }),
  );
  const save = {
    url: `${store.url}/tool`,
    method: 'PUT',
    multipart: { file: { base64: '{{ args.data }}' } },
  };
  const config = {
    provider: 'anthropic',
    baseUrl: files.url,
    model: 'm',
    prompt: 'Save it',
    tools: { save },
  };
  const run = await runToEnd(app.api, await publish(app.api, { agent: { type: 'AGENT', config } }));
  expect(run.status).toBe('SUCCEEDED');
  expect(files.arrivalsAt('/v1/messages')[1].body).toContain(
    'Not called: multipart.file.base64 is not valid',
  );
  expect(Buffer.from(await (await formOf(store.uploads.at(-1))).get('file').arrayBuffer())).toEqual(PDF);
});

test('a drill makes up bytes for a workflow that has never run', async () => {
  const workflow = await publish(app.api, {
    get: call(files.url, { method: 'GET' }),
    put: call(store.url, { base64: '{{ steps.get.body.base64 }}' }, { after: ['get'] }),
    upload: call(store.url, { multipart: { file: { base64: '{{ input.scan }}' } } }),
  });
  const { body } = await app.api.post(`/workflows/${workflow}/drills`, {});
  expect([body.calls.length, body.warnings]).toEqual([3, []]);
});
