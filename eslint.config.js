import js from '@eslint/js';
import reactHooks from 'eslint-plugin-react-hooks';
import { defineConfig, globalIgnores } from 'eslint/config';
import typescript from 'typescript-eslint';

/** The table in docs/architecture.md: a folder imports only from its own row and those before it. */
const LAYERS = [
  ['lib/core'],
  ['lib/contracts'],
  ['lib/db'],
  ['lib/steps'],
  ['lib/operations'],
  ['lib/engine'],
  ['lib/server', 'lib/cli', 'lib/demo'],
];
const CONSOLE = ['lib/client', 'components', 'app'];
const DRIVERS = {
  regex: '^(pg$|@prisma/|@electric-sql/|@/lib/db/generated)',
  message: 'Only lib/db knows the database drivers.',
};

const restrict = (folder, forbidden) => ({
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
    files: ['lib/{db,steps,operations,engine,server}/**/*.ts'],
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
  { files: ['**/*.test.ts', 'e2e/**/*.ts'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  LAYERS.flatMap((folders, row) =>
    folders.map((folder) => restrict(folder, [...LAYERS.slice(row + 1).flat(), ...CONSOLE])),
  ),
  restrict('lib/steps', ['lib/db', ...LAYERS.slice(4).flat(), ...CONSOLE]),
  CONSOLE.map((folder) => restrict(folder, LAYERS.slice(2).flat())),
);
