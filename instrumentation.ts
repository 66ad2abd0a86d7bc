/** Next calls this as its server starts, and not while it builds. */
export async function register() {
  if (process.env.NEXT_RUNTIME === 'nodejs' && !globalThis.seawall) {
    // `next start` loads the bundle that the `seawall` command runs, so that a build compiles the server only once.
    const bundle = new URL(/* turbopackIgnore: true */ 'dist/start-in-next.js', import.meta.url);
    const { startInNext } = (await (process.env.NODE_ENV === 'development'
      ? import('@/lib/server/next/start-in-next')
      : import(/* turbopackIgnore: true */ bundle.href))) as typeof import('@/lib/server/next/start-in-next');
    globalThis.seawall = await startInNext();
  }
}
