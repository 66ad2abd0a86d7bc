const steps: (() => unknown)[] = [];

/** Runs after the scenario, last first, however it ends. */
export function afterScenario(step: () => unknown): void {
  steps.push(step);
}

export async function cleanUp(): Promise<void> {
  for (const step of steps.splice(0).reverse()) await step();
}
