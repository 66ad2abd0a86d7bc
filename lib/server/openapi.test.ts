import { Ajv2020 } from 'ajv/dist/2020';
import { expect, test } from 'vitest';
import { endpoints } from './features';
import { openApiDocument } from './openapi';

const { paths } = JSON.parse(JSON.stringify(openApiDocument(endpoints.map(({ route }) => route))));
const operations = Object.entries(paths).flatMap(([path, methods]) =>
  Object.values(methods).map((each) => ({ path, ...each })),
);
const ajv = new Ajv2020({ validateFormats: false });

test('every route is there, under its own id, with its path parameters and valid schemas', () => {
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(endpoints.length);
  for (const { path, parameters, requestBody, responses } of operations) {
    const named = parameters.filter((parameter) => parameter.in === 'path').map(({ name }) => `{${name}}`);
    expect(named).toEqual(path.match(/\{\w+\}/g) ?? []);
    const contents = [requestBody, ...Object.values(responses)].flatMap((part) =>
      Object.values(part?.content ?? {}),
    );
    for (const { schema = {} } of [...parameters, ...contents])
      expect(ajv.validateSchema(schema), path).toBe(true);
  }
});

test('a request is described as it is sent', () => {
  const accepts = ajv.compile(paths['/runs'].post.requestBody.content['application/json'].schema);
  expect(accepts({ workflow: 'renewal' })).toBe(true);
  expect(accepts({ workflow: 'renewal', input: [1, { a: null }] })).toBe(true);
  expect(accepts({ workflow: 'renewal', inptu: {} })).toBe(false);
  expect(paths['/runs'].get.parameters).toContainEqual({
    name: 'limit',
    in: 'query',
    required: false,
    schema: expect.objectContaining({ type: 'integer', maximum: 1000 }),
  });
  expect(paths['/health'].get.security).toEqual([]);
});

test('a call that changes something takes an Idempotency-Key', () => {
  const key = expect.objectContaining({ name: 'Idempotency-Key', in: 'header', required: false });
  expect(paths['/runs'].post.parameters).toContainEqual(key);
  expect(paths['/runs'].post.responses[201].headers).toHaveProperty('Idempotent-Replayed');
  expect(paths['/runs'].get.parameters).not.toContainEqual(key);
  expect(paths['/workflows/validate'].post.parameters).not.toContainEqual(key);
});
