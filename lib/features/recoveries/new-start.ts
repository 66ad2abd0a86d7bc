import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { ExpressionError } from '@/lib/core/expression/compiler';
import { compileTemplate, createCompiler } from '@/lib/core/expression/create-compiler';
import { isContainer, type Json, parseJson } from '@/lib/core/json';
import { unmaskEdit } from '@/lib/core/masking/edited-input';
import { guardScope } from '@/lib/core/masking/lost-originals';
import { Problem } from '@/lib/core/problem';
import { formatCount } from '@/lib/core/words';
import type { Catalog } from '@/lib/engine/catalog/catalog';
import type { RunRequest } from '@/lib/engine/catalog/route-run';
import type { RunOrigin } from '@/lib/engine/claims/load-runs';
import { openRun } from '@/lib/engine/runs/open-run';
import { scopeOf } from '@/lib/run/facts';

type NewStart = Pick<RunRequest, 'input' | 'item' | 'vault'>;

/**
 * What a Start over gives an old run's successor, made of the old run's real data. One run's edited input is data,
 * in which `{{` is text. For many, only a template keeps them apart. This and its result throw a Problem.
 */
export function compileNewStart({ input, runIds }: RecoveryRequest) {
  const fill = input !== undefined && runIds?.length !== 1 && compileTemplate(input, 'input');

  return (catalog: Catalog, old: RunOrigin): NewStart => {
    const { vault, facts } = openRun(catalog, old);
    const startWith = (newInput: Json) => ({ input: newInput, item: facts.item, vault });
    if (input === undefined) return startWith(facts.input);
    if (!fill) return startWith(unmaskEdit(input, { shown: parseJson(old.input), real: facts.input }));
    try {
      const scope = scopeOf(facts, {}, catalog.settings.vars);
      return startWith(fill(vault.hasLostOriginals ? guardScope(scope) : scope));
    } catch (error) {
      throw error instanceof ExpressionError ? new Problem(400, vault.mask.text(error.message)) : error;
    }
  };
}

const OF_OLD_RUN = ['input', 'item', 'run'];

function readsOldRun(template: Json): boolean {
  if (isContainer(template)) return Object.values(template).some(readsOldRun);
  const parts = typeof template === 'string' ? createCompiler().parts(template) : [];
  return parts.some((part) => typeof part !== 'string' && OF_OLD_RUN.some((name) => part.roots.has(name)));
}

/** One input for five customers' runs would charge one customer five times, and four never. */
export function checkInputTellsRunsApart({ input }: RecoveryRequest, runs: number): void {
  if (input === undefined || runs <= 1 || readsOldRun(input)) return;
  const message = `reads nothing of the old run, so all ${formatCount(runs)} new runs would get the same input. Keep what differs with a template, such as {{ input.customer }}`;
  throw Problem.of([{ path: 'input', message }]);
}
