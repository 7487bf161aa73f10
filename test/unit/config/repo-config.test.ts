import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { ConfigError } from '../../../src/base/errors.ts';
import { capLimits, defaultRepoConfig, parseRepoConfig } from '../../../src/config/repo-config.ts';
import { SIZE_LIMITS } from '../../../src/config/size-limits.ts';

const parse = (content: string | Buffer) => parseRepoConfig(content, 'fixwright.yml');

test('defaults', () => {
  expect(defaultRepoConfig()).toEqual({
    label: 'agent',
    verifyPullRequests: false,
    repairPullRequestsBy: [],
    reviewers: [],
    approval: 'none',
    candidates: 1,
    ciRepairs: 2,
    doubted: 'draft',
    requireMention: false,
    resolveConflicts: true,
    memory: true,
    packages: [],
    env: {},
    services: {},
    submodules: true,
    network: 'learned',
    review: true,
    parallel: true,
    shards: true,
    limits: {
      steps: 150,
      minutes: 45,
      usd: 3,
      tokens: 10_000_000,
      commandSeconds: 120,
      testSeconds: 900,
      relatedTestSeconds: 0,
      setupSeconds: 1200,
      auditSeconds: 120,
      bisectSeconds: 600,
      rejections: 3,
      rounds: 20,
    },
    branchPrefix: 'fixwright/',
    draft: false,
    signOff: false,
    solver: false,
    protectedPaths: [],
  });
});

test('one configuration shares nothing with the next', () => {
  const first = defaultRepoConfig();
  first.packages.push('curl');
  first.limits.steps = 1;
  expect(defaultRepoConfig()).toMatchObject({ packages: [], limits: { steps: 150 } });
});

test.each(['', '\n\n', '# nothing\n', '---\n', '{}', '~', 'test:\nlimits:\n  usd:\nenv: null\nimage: ""'])(
  '%j means the defaults',
  (text) => expect(parse(text)).toEqual(defaultRepoConfig()),
);

describe('encodings', () => {
  const text = 'label: café\nsetup: |\n  one\n  two\n';
  test.each([
    ['a BOM', Buffer.from(`\uFEFF${text}`)],
    ['CRLF', Buffer.from(text.replaceAll('\n', '\r\n'))],
    ['CR', Buffer.from(text.replaceAll('\n', '\r'))],
    ['UTF-16LE', Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
    ['UTF-16 with no mark', Buffer.from(text, 'utf16le')],
    ['Windows-1252', Buffer.from(text, 'latin1')],
    ['no-break spaces', Buffer.from(text.replaceAll(' ', '\u00a0'))],
  ])('%s', (_, bytes) => expect(parse(bytes)).toMatchObject({ label: 'café', setup: 'one\ntwo' }));
});

test.each<[string, Record<string, unknown>]>([
  ['test: true', { test: 'true' }],
  ['test: ""', { test: '' }],
  ['setup: []', { setup: '' }],
  ['lint: false', { lint: '' }],
  ['setup: [npm ci, make]', { setup: 'npm ci && make' }],
  ['label: 007', { label: '007' }],
  ['test: echo "it’s"', { test: 'echo "it’s"' }],
  ["test: 'grep “x”'", { test: 'grep “x”' }],
  ['test: &t make\nlint: *t\n---\n', { test: 'make', lint: 'make' }],
  ['sign_off: yes\nBranch-Prefix: bot-\ndraft: "ON"', { signOff: true, branchPrefix: 'bot-', draft: true }],
  ['submodules: no', { submodules: false }],
  ['limits: { usd: $2.50, test_seconds: "60" }', { limits: { usd: 2.5, testSeconds: 60, steps: 150 } }],
  ['limits:\n  tokens: 2,000,000\n  rejections: 0', { limits: { tokens: 2_000_000, rejections: 0 } }],
  ['env: { A: 1.10, B: true, C: , a_b: 010 }', { env: { A: '1.10', B: 'true', C: '', a_b: '010' } }],
  ['env:\n  - A=b=c\n  - D: e', { env: { A: 'b=c', D: 'e' } }],
  ['packages: libpq-dev, g++ curl', { packages: ['libpq-dev', 'g++', 'curl'] }],
  ['protectedPaths: "**/*.{a,b}, /docs/"', { protectedPaths: ['**/*.{a,b}', 'docs/**'] }],
  ['network: None', { network: 'none' }],
  ['network: Mirror.example.com', { network: ['mirror.example.com'] }],
  ['network: [a.example.com, mirror]', { network: ['a.example.com', 'mirror'] }],
  ['directory: .\\web\\app\\', { directory: 'web/app' }],
  ['directory: .', { directory: '' }],
  ['workdir: /testbed/', { workdir: '/testbed' }],
  ['services: { db: postgres:16 }', { services: { db: { image: 'postgres:16', env: {} } } }],
  ['services: [library/redis:7]', { services: { redis: { image: 'library/redis:7' } } }],
  ['services:\n  db: { image: mysql, port: "3306" }', { services: { db: { image: 'mysql', port: 3306 } } }],
])('reads %j', (text, expected) => expect(parse(text)).toMatchObject(expected));

test.each([
  [['echo a', 'false', 'echo b; echo c'], 'a\n'],
  [['false', 'echo a || echo b'], ''],
  [['echo a # why', 'false'], 'a\n'],
])('the commands %j stop at the first failure', (commands, stdout) => {
  const { setup } = parse(JSON.stringify({ setup: commands }));
  expect(spawnSync('bash', ['-c', setup!], { encoding: 'utf8' })).toMatchObject({ stdout, status: 1 });
});

test.each([
  ['tset: make', 'line 1: tset: Unknown key. Did you mean "test"?'],
  ['test_command: make', 'Did you mean "test"?'],
  ['zzzzzzzz: 1', 'The keys are label, image'],
  ['limits:\nsteps: 3', 'line 2: steps: This key belongs under "limits:"'],
  [
    'limits:\n  usd: 1\n  minutes: 721',
    'line 3: limits.minutes is "721": Write a whole number from 1 to 720',
  ],
  ['limits:\n  test_seconds: 5m', 'line 2: limits.testSeconds is "5m"'],
  ['limits: { steps: 1.000 }', 'limits.steps is "1.000"'],
  ['limits:\n  usd: 1,5', 'limits.usd is "1,5"'],
  ['limits: { usd: 0 }', 'above zero'],
  ['limits:\n\tsteps: 3', 'line 2: "steps: 3": YAML does not allow tabs'],
  ['test: “npm test”', 'smart quotes'],
  ['test: pytest -k ‘a’', 'smart quotes'],
  ['test: a\ntest: b', 'line 2: "test: b": This key is set twice'],
  ['signOff: yes\nsign_off: no', 'set twice'],
  ['test: echo a: b', 'put it in quotes'],
  ['test: ! grep x y', 'put it in quotes'],
  ['protectedPaths: *.lock', 'put it in quotes'],
  ['env: &a [*a]', 'line 1'],
  ['label:agent', 'a space after each colon'],
  ['label: a\n---\nlabel: b', 'second document'],
  ['draft: maybe', 'draft is "maybe": Write true or false.'],
  ['network: learnt', 'Write learned, none, or a list'],
  ['network: false', 'Write learned, none, or a list'],
  ['network:\n  - a.example.com\n  - https://b.example.com/', 'line 3: network is "https://b.example.com/"'],
  ['directory: a/../..', 'inside the repository'],
  ['workdir: web', 'use "directory"'],
  ['packages: --force', 'Debian package'],
  ['env: { 1A: x }', 'env.1A'],
  ['services: { db: { port: 1 } }', 'services.db.image: Name the image'],
  ['services: [redis:6, redis:7]', 'its own plain name'],
  ['ab\0c', 'not a text file'],
])('refuses %j', (text, message) => {
  expect(() => parse(text)).toThrow(ConfigError);
  expect(() => parse(text)).toThrow(message);
});

test('reports every mistake at once, in order', () => {
  expect(() => parse('draft: 7\nlable: x\ntest: “a”')).toThrow(
    /^3 mistakes in fixwright.yml:\n- line 1: .*\n- line 2: .*\n- line 3: .*$/,
  );
});

test('refuses a file over the size limit', () => {
  expect(() => parse('#'.repeat(2 * SIZE_LIMITS.configBytes))).toThrow('128 KiB, over the limit of 64 KiB');
});

test('refuses anchors that multiply, and nesting without end', () => {
  const levels = Array.from({ length: 9 }, (_, n) => `k${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
  expect(() => parse(['k0: &a0 x', ...levels].join('\n'))).toThrow('anchors cannot be expanded');
  expect(() => parse(`test: ${'['.repeat(20_000)}`)).toThrow(ConfigError);
});

test('a branch prefix is accepted just when git accepts it', () => {
  for (const prefix of ['a/', 'a-', 'é/', 'a.', 'a b', 'a..', '/a', 'a//', '.a', 'a.lock/', 'a@{', 'a~']) {
    const attempt = () => parse(JSON.stringify({ branchPrefix: prefix }));
    if (spawnSync('git', ['check-ref-format', `refs/heads/${prefix}1-x`]).status === 0) attempt();
    else expect(attempt).toThrow('branchPrefix');
  }
});

test('any input gives a configuration or a ConfigError', () => {
  const keys = [
    ...Object.keys(defaultRepoConfig()),
    'test',
    'image',
    'directory',
    '__proto__',
    '<<',
    '? [a]',
  ];
  const value = fc.oneof(fc.string(), fc.json({ maxDepth: 2 }));
  const line = fc.tuple(fc.constantFrom(...keys), value).map((pair) => pair.join(': '));
  const property = fc.property(fc.array(line, { maxLength: 3 }), (lines) => {
    try {
      expect(parse(lines.join('\n')).limits.steps).toBeGreaterThan(0);
    } catch (error) {
      expect(error).toBeInstanceOf(ConfigError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('caps only ever lower a limit', () => {
  const { limits } = defaultRepoConfig();
  expect(capLimits(limits, { usd: 1, steps: 999, rejections: 0 })).toEqual({
    ...limits,
    usd: 1,
    rejections: 0,
  });
});
