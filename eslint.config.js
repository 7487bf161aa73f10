import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** A folder may import only from the rows below its own. */
const LAYERS = [
  ['cli'],
  ['app'],
  ['github'],
  ['evaluate'],
  ['web'],
  ['demo'],
  ['run'],
  ['round'],
  ['memory'],
  ['agent'],
  ['verify'],
  ['locate'],
  ['render'],
  ['environment'],
  ['worktree'],
  ['git'],
  ['model', 'sandbox', 'store'],
  ['events'],
  ['config'],
  ['base'],
];

/** Libraries that one folder wraps for all the others. */
const HOMES = {
  model: ['openai', '@anthropic-ai/sdk'],
  sandbox: ['dockerode'],
  store: ['pg', 'pg-boss', '@electric-sql/pglite'],
  github: ['probot', '@octokit/rest'],
};

function importRules(folder, row) {
  const above = LAYERS.slice(0, row + 1).flatMap((names) => names.filter((name) => name !== folder));
  // Only the verifier says "passing", so it may not consult a model.
  const folders = folder === 'verify' ? [...above, 'model'] : above;
  const patterns = [
    { regex: `^(\\.\\./)+(${folders.join('|') || '$^'})/`, message: 'Imports point down the layers.' },
    ...Object.entries(HOMES)
      .filter(([home]) => home !== folder)
      .map(([home, names]) => ({ regex: `^(${names.join('|')})(/|$)`, message: `Use src/${home}.` })),
  ];
  return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist', 'assets', 'test/fixtures'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**'], extends: [tseslint.configs.recommended], languageOptions: { globals: globals.jest } },
  { files: ['benchmarks/**'], extends: [tseslint.configs.recommended] },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/consistent-type-imports': ['error', { disallowTypeAnnotations: false }],
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ['src/**/*.ts'],
    ignores: ['src/config/**'],
    rules: {
      'no-restricted-properties': [
        'error',
        { object: 'process', property: 'env', message: 'Only src/config reads the environment.' },
      ],
    },
  },
  {
    files: ['src/**/*.ts'],
    ignores: ['src/store/pg-boss-tables.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: ':matches(Literal[value=/pgboss\\./], TemplateElement[value.raw=/pgboss\\./])',
          message: "SQL on pg-boss's private tables belongs in src/store/pg-boss-tables.ts.",
        },
      ],
    },
  },
  LAYERS.flatMap((folders, row) => folders.map((folder) => importRules(folder, row))),
);
