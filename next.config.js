/** @type {import('next').NextConfig} */
export default {
  // `npm run check` runs tsc over everything, so a build need not.
  typescript: { ignoreBuildErrors: true },
  turbopack: { root: import.meta.dirname },
  images: { unoptimized: true },
  poweredByHeader: false,
  devIndicators: false,
  agentRules: false,
  experimental: { agentUpgrade: false, preloadEntriesOnStart: false },
};
