import type { Check } from './check';

export const nothingIsStuck: Check = {
  name: 'Every run and recovery ends once the faults stop',
  judge: ({ runs, recoveries, stuck }) =>
    [...runs, ...recoveries].map(({ id }) => stuck.includes(id) && `${id} is stuck`),
};

export const noUnexpectedError: Check = {
  name: 'No worker meets an error that a lost database does not explain',
  judge: ({ errors }) => (errors.length > 0 ? errors : [false]),
};
