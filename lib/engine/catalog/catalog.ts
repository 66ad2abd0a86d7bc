import { createHmac } from 'node:crypto';
import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import { parseJson } from '@/lib/core/json';
import { MIB } from '@/lib/core/limits';
import { maskOfSecrets } from '@/lib/core/masking/mask';
import { Problem } from '@/lib/core/problem';
import { SizedCache } from '@/lib/core/sized-cache';
import { paced } from '@/lib/core/stepwise';
import { turns } from '@/lib/core/turns';
import type { Sql } from '@/lib/db/database';
import { compileWorkflowStepwise } from '@/lib/run/graph/compile-workflow';
import type { Graph } from '@/lib/run/graph/graph';
import type { Settings } from '@/lib/steps/step';
import type { DataKeys } from '../vault/data-keys';
import { unseal } from '../vault/seal';
import { Vault } from '../vault/vault';
import { readDefinitionText, readRouting, readSettings, type Routing } from './read-catalog';

const MOST_GRAPH_BYTES = 256 * MIB;

/** About what a definition takes on the heap once it is compiled. Each expression is a tree of closures. */
const compiledBytes = (definition: string) =>
  8192 + 50 * definition.length + 3072 * definition.split('{{').length;

function cached<Value>(
  cache: Pick<SizedCache<Promise<Value>>, 'get' | 'set' | 'delete'>,
  key: string,
  load: () => Promise<Value>,
) {
  let value = cache.get(key);
  if (!value) {
    cache.set(key, (value = load()));
    value.catch(() => cache.delete(key));
  }
  return value;
}

/**
 * This process's cache of routing, compiled versions, secrets and variables. A miss reads the database on a connection
 * of its own, so use it before a transaction and never inside one.
 */
export class Catalog {
  epoch = -1;
  settings: Settings = {
    secrets: {},
    vars: {},
    digest: (text) => createHmac('sha256', this.secretKey).update(`journal ${text}`).digest('base64url'),
  };
  private readonly secretsMask = () => maskOfSecrets(this.settings.secrets);
  private settingsText = '';
  private readonly routings = new Map<string, Promise<Routing>>();
  private readonly graphs = new SizedCache<Promise<Graph>>(MOST_GRAPH_BYTES);

  constructor(
    private readonly sql: Sql,
    private readonly secretKey: Buffer,
    readonly dataKeys: DataKeys,
  ) {}

  /** Each run needs its own vault, because a vault learns its run's sensitive values. */
  newVault(): Vault {
    return new Vault(this.dataKeys, this.secretsMask);
  }

  async refresh(): Promise<void> {
    const { epoch, sealedSecrets, variables } = await readSettings(this.sql);
    if (epoch <= this.epoch) return;
    const text = JSON.stringify([sealedSecrets, variables]);
    if (text !== this.settingsText) {
      const secrets = sealedSecrets.map(
        ([name, sealed]) => [name, unseal(this.secretKey, name, sealed)] as const,
      );
      this.settings = {
        ...this.settings,
        secrets: Object.fromEntries(secrets),
        vars: Object.fromEntries(variables),
      };
      this.settingsText = text;
    }
    this.epoch = epoch;
    this.routings.clear();
  }

  async routing(workflow: string): Promise<Routing> {
    for (;;) {
      const routing = await cached(this.routings, workflow, async () => {
        const stored = await readRouting(this.sql, workflow);
        if (!stored)
          throw Problem.of([{ path: 'workflow', message: `no workflow is named "${workflow}"` }], 404);
        return stored;
      });
      if (routing.epoch === this.epoch) return routing;
      if (routing.epoch > this.epoch) await this.refresh();
      else this.routings.delete(workflow);
    }
  }

  graph(workflow: string, version: number): Promise<Graph> {
    const key = `${version} ${workflow}`;
    return cached(this.graphs, key, async () => {
      const definition = await readDefinitionText(this.sql, workflow, version);
      if (definition === undefined) {
        throw Problem.of([{ path: 'version', message: `${workflow} has no version ${version}` }], 404);
      }
      const compiling = compileWorkflowStepwise(parseJson(definition), {
        system: workflow === DEPLOY_WORKFLOW,
      });
      const graph = await paced(compiling, turns.pacer('definitions'));
      this.graphs.set(key, Promise.resolve(graph), compiledBytes(definition));
      return graph;
    });
  }

  async liveGraph(workflow: string): Promise<Graph> {
    return this.graph(workflow, (await this.routing(workflow)).liveVersion);
  }

  /** Like `graph`, but undefined for a stored version that no longer compiles. */
  graphIfRunnable(workflow: string, version: number): Promise<Graph | undefined> {
    return this.graph(workflow, version).catch((error: unknown) => {
      if (error instanceof Problem) return undefined;
      throw error;
    });
  }
}
