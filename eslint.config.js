import { readdirSync } from 'node:fs';
import js from '@eslint/js';
import reactHooks from 'eslint-plugin-react-hooks';
import { defineConfig, globalIgnores } from 'eslint/config';
import typescript from 'typescript-eslint';

/** The table in docs/architecture.md: a folder imports only from its own row and those before it. */
const LAYERS = [
  ['lib/core'],
  ['lib/contracts'],
  ['lib/http'],
  ['lib/steps'],
  ['lib/run'],
  ['lib/db'],
  ['lib/engine'],
  ['lib/features'],
  ['lib/server', 'lib/cli', 'lib/demo'],
];
const CONSOLE = ['lib/client', 'components', 'app'];
const FEATURES = readdirSync(new URL('lib/features', import.meta.url)).filter((name) => !name.includes('.'));

const DRIVERS = {
  regex: '^(pg$|@prisma/|@electric-sql/)',
  message: 'Only lib/db knows the database drivers.',
};

const USE_THE_CLOCK = 'Use the timers and monotonic() of lib/core/clock, which tests move.';
/** These time sockets and signals, as lib/db does. No test moves the time at their other end. */
const ON_REAL_TIME = [
  'lib/core/clock.ts',
  'lib/http/connections.ts',
  'lib/server/http/listener.ts',
  'lib/server/signals.ts',
];

const foldersBelow = (folder) => [
  ...LAYERS.slice(LAYERS.findIndex((row) => row.includes(folder)) + 1).flat(),
  ...CONSOLE,
];

const insidesOf = (features) => ({
  regex: `^(@/lib/features|(\\.\\./)*\\.\\.)/(${features.join('|')})/`,
  message: 'Use another feature through its index.',
});

const restrict = (folder, forbidden, ...more) => ({
  files: [`${folder}/**/*.{ts,tsx,js}`],
  ignores: ['**/*.test.ts'],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex: `^@/(${[...forbidden, 'lib/testing'].join('|')})/`,
            message: `${folder} may not import that folder: see docs/architecture.md.`,
          },
          ...(folder === 'lib/db' ? [] : [DRIVERS]),
          ...more,
        ],
      },
    ],
  },
});

export default defineConfig(
  globalIgnores([
    '.next',
    'dist',
    'lib/db/generated',
    'next-env.d.ts',
    '.seawall*',
    'test-results',
    '**/.compiled',
  ]),
  js.configs.recommended,
  typescript.configs.recommended,
  {
    files: ['{app,components,lib}/**/*.{ts,tsx}', 'instrumentation.ts', 'proxy.ts'],
    ignores: ['**/*.test.ts', 'lib/testing/**'],
    extends: [typescript.configs.recommendedTypeCheckedOnly],
    languageOptions: { parserOptions: { project: 'tsconfig.json', tsconfigRootDir: import.meta.dirname } },
    rules: {
      // Interfaces here declare plain functions as methods, and an `async` with no `await` often satisfies one.
      '@typescript-eslint/unbound-method': 'off',
      '@typescript-eslint/require-await': 'off',
      // This rule takes an assertion that guides inference for a needless one.
      '@typescript-eslint/no-unnecessary-type-assertion': 'off',
      // This one is slow, and objects to `String()` of any JSON value.
      '@typescript-eslint/no-base-to-string': 'off',
    },
  },
  {
    rules: {
      eqeqeq: ['error', 'smart'],
      // tsc checks names, in JavaScript too.
      'no-undef': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: CONSOLE.map((folder) => `${folder}/**/*.{ts,tsx}`),
    plugins: { 'react-hooks': reactHooks },
    rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
  },
  {
    files: ['lib/{http,steps,run,db,engine,features,server}/**/*.ts'],
    ignores: ['**/*.test.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            "MemberExpression[object.name='Date'][property.name='now'], NewExpression[callee.name='Date'][arguments.length=0]",
          message:
            "This machine's clock may be wrong. Use clock.now() from lib/core/clock, which is the database's.",
        },
      ],
    },
  },
  {
    files: ['lib/{core,http,steps,run,engine,features,server}/**/*.ts'],
    ignores: ['**/*.test.ts', ...ON_REAL_TIME],
    rules: {
      'no-restricted-globals': [
        'error',
        ...['setTimeout', 'setInterval', 'clearTimeout'].map((name) => ({ name, message: USE_THE_CLOCK })),
      ],
      '@typescript-eslint/no-restricted-imports': [
        'error',
        { name: 'node:timers/promises', allowImportNames: ['setImmediate'], message: USE_THE_CLOCK },
      ],
      'no-restricted-properties': [
        'error',
        { object: 'performance', property: 'now', message: USE_THE_CLOCK },
      ],
    },
  },
  { files: ['**/*.test.ts', 'e2e/**/*.ts'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  LAYERS.flat().map((folder) => restrict(folder, foldersBelow(folder))),
  FEATURES.map((feature) =>
    restrict(
      `lib/features/${feature}`,
      foldersBelow('lib/features'),
      insidesOf(FEATURES.filter((other) => other !== feature)),
    ),
  ),
  CONSOLE.map((folder) => restrict(folder, LAYERS.slice(2).flat())),
);
