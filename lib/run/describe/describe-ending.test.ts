import { expect, test } from 'vitest';
import { compileWorkflow } from '../graph/compile-workflow';
import { RunMachine } from '../machine/run-machine';

function incidentOf(workflow, step, input) {
  const graph = compileWorkflow({ name: workflow, vertices: { step } });
  const machine = new RunMachine(
    graph,
    { id: 'run', workflow, version: 1, key: null, createdAt: 0, input },
    [],
    0,
  );
  machine.advance(0, { secrets: {}, vars: {} });
  expect(machine.ending.status).toBe('FAILED');
  return machine.ending.incident;
}

const total = {
  type: 'TRANSFORM',
  config: { value: { net: '{{ input.net * 2 }}', tax: '{{ input.tax * 2 }}' } },
};
const check = { type: 'ASSERT', config: { that: 'false', message: '{{ input.id }}: no match' } };
const loop = {
  type: 'FOR_EACH',
  config: { items: '{{ input }}', workflow: 'child', input: '{{ item.id }}' },
};

test('errors in different workflows or settings are different incidents', () => {
  const incidents = [
    ...['a', 'b', 'c', 'd', 'e', 'f'].map((workflow) => incidentOf(workflow, total, {})),
    incidentOf('a', total, { net: 1 }),
    incidentOf('a', check, { id: 1 }),
    incidentOf('b', check, { id: 1 }),
  ];
  expect(new Set(incidents).size).toBe(9);
});

test.each([
  [total, { net: 'one' }, { net: 'two' }],
  [check, { id: 1 }, { id: 2 }],
  [loop, [{}], [{ id: 1 }, {}]],
])("a run's data gives it no incident of its own: %#", (step, one, other) => {
  expect(incidentOf('a', step, one)).toBe(incidentOf('a', step, other));
});
