import { chromium, type Page } from '@playwright/test';
import { bearer } from '@/lib/contracts/call-route';
import { findChromium } from '@/lib/scripts/chromium.js';
import { TEST_ADMIN_TOKEN } from '@/lib/testing/api-client';
import { afterScenario } from './clean-up';
import type { Seawall } from './seawall';

/** A tab that is signed in to the console. */
export async function openBrowser({ url }: Seawall): Promise<Page> {
  const browser = await chromium.launch({ executablePath: await findChromium() });
  afterScenario(() => browser.close());
  return browser.newPage({
    baseURL: url,
    extraHTTPHeaders: bearer(TEST_ADMIN_TOKEN),
    viewport: { width: 1440, height: 900 },
  });
}

export async function showMonitor(page: Page): Promise<void> {
  await page.goto('/');
  await page.getByRole('cell').first().waitFor();
}
