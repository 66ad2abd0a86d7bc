import { PHASE_DEVELOPMENT_SERVER, PHASE_PRODUCTION_BUILD } from 'next/constants.js';
import { buildStale } from './lib/scripts/make.js';

/** @type {(phase: string) => Promise<import('next').NextConfig>} */
export default async function configure(phase) {
  // What instrumentation.ts loads, so that `next dev` and `next build` work with no step before them.
  if (phase === PHASE_DEVELOPMENT_SERVER) await buildStale(['client']);
  if (phase === PHASE_PRODUCTION_BUILD) await buildStale(['client', 'server']);
  return {
    // `npm run check` runs tsc over everything, so a build need not.
    typescript: { ignoreBuildErrors: true },
    turbopack: { root: import.meta.dirname },
    images: { unoptimized: true },
    allowedDevOrigins: ['127.0.0.1'],
    poweredByHeader: false,
    devIndicators: false,
    agentRules: false,
    experimental: { agentUpgrade: false, preloadEntriesOnStart: false },
  };
}
