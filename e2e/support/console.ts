import { expect, type Locator, type Page } from '@playwright/test';

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole('button', { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
export const dialog = (page: Page) => page.getByRole('dialog');
export const sheet = (page: Page) => page.getByRole('complementary', { name: 'Run detail' });
export const rows = (page: Page) =>
  page.getByRole('table', { name: 'Runs' }).getByRole('rowgroup').getByRole('row');
export const incident = (page: Page, text: string) =>
  region(page, 'Incidents').getByRole('listitem').filter({ hasText: text });

/** A click on a button that the server rendered is lost until the script runs. The user's name appears only then. */
export const whenLive = (page: Page, name = 'Test admin') =>
  expect(button(page, 'Account and theme')).toContainText(name);

export async function visit(page: Page, path: string) {
  await page.goto(path);
  await whenLive(page);
}

/** Presses a dialog's submit button once its preview has enabled it. */
export async function confirm(page: Page, name: string) {
  await button(dialog(page), name).click();
  await expect(dialog(page)).toBeHidden();
}

/** Not `fill`: CodeMirror restores its own selection on focus, which can undo the one that `fill` made. */
export async function replaceCode(editor: Locator, text: string) {
  await editor.press('ControlOrMeta+a');
  await editor.page().keyboard.insertText(text);
}

export const typeJson = (page: Page, label: string, text: string) =>
  replaceCode(dialog(page).getByRole('textbox', { name: label }), text);

/** The last button of that name, which is the dialog's if one is open. */
export const press = (page: Page, name: string) => button(page, name).last().click();

export async function fill(page: Page, values: Record<string, string>) {
  for (const [label, value] of Object.entries(values))
    await page.getByLabel(label, { exact: true }).fill(value);
}

export async function signOut(page: Page, name: string) {
  await whenLive(page, name);
  await press(page, 'Account and theme');
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await expect(page).toHaveURL(/\/sign-in$/);
}
