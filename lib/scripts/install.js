// @ts-check
import { existsSync, readFileSync } from 'node:fs';
import { inRoot, mustRun } from './run.js';

/**
 * @param {string} lockFile
 * @returns {Record<string, {version?: string, dev?: true, devOptional?: true, optional?: true}>}
 */
function packagesIn(lockFile) {
  return existsSync(inRoot(lockFile)) ? JSON.parse(readFileSync(inRoot(lockFile), 'utf8')).packages : {};
}

/**
 * Installs unless node_modules already matches the lock file.
 * @param {{tools: boolean}} needs Whether development dependencies count.
 */
export function install({ tools }) {
  const installed = packagesIn('node_modules/.package-lock.json');
  const complete = Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, dev, devOptional, optional }]) =>
      !path || optional || ((dev || devOptional) && !tools) || installed[path]?.version === version,
  );
  if (complete) return;
  console.error('Installing dependencies');
  // No dependency needs its install script, and Prisma's would download an engine that Seawall never uses.
  mustRun(['npm', 'ci', '--include=dev', '--ignore-scripts', '--prefer-offline', '--loglevel=error']);
}
