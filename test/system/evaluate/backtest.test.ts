import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readChoices } from '../../../src/cli/backtest-flags.ts';
import { defaultRepoConfig } from '../../../src/config/repo-config.ts';
import { loadSettings } from '../../../src/config/settings.ts';
import { compare } from '../../../src/evaluate/backtest/compare.ts';
import { estimateCost } from '../../../src/evaluate/backtest/estimate.ts';
import { landedChangesOf, type LandedChange } from '../../../src/evaluate/backtest/history.ts';
import { kindOf, referencesOf } from '../../../src/evaluate/backtest/messages.ts';
import { mine } from '../../../src/evaluate/backtest/mine.ts';
import { MiningCache } from '../../../src/evaluate/backtest/mining-cache.ts';
import { describePairing, pairingsOf } from '../../../src/evaluate/backtest/paired.ts';
import { createPrefilter } from '../../../src/evaluate/backtest/prefilter.ts';
import { statementOf } from '../../../src/evaluate/backtest/statement.ts';
import type { TaskResult } from '../../../src/evaluate/resolve/result.ts';
import type { Task } from '../../../src/evaluate/tasks/task.ts';
import { NO_USAGE } from '../../../src/events/round-state.ts';
import { openLocalRepository } from '../../../src/git/local-repository.ts';
import { openClosedIssues, repositoryAmong } from '../../../src/github/intake/closed-issues.ts';
import { cli } from '../../support/cli.ts';
import { createEnvironment } from '../../support/environment.ts';
import { commitFiles, createRepository, git, type Files } from '../../support/git.ts';
import { startGitHub, type GitHubStandIn } from '../../support/github/stand-in.ts';
import { startModelServer } from '../../support/model/server.ts';
import { bash, call, step, submit } from '../../support/replies.ts';
import { tempDirectory } from '../../support/temp.ts';

const signal = new AbortController().signal;

/** A project in shell, whose suite takes milliseconds. */
const TEST = 'bash tests/run.sh';
const PROJECT = {
  'tests/run.sh': `echo 'TAP version 13'; n=0
for file in tests/*_test.sh; do
  n=$((n + 1))
  if said=$(. "$file" 2>&1); then echo "ok $n - $file"; else printf 'not ok %s - %s\\n  ---\\n  message: "%s"\\n  ...\\n' $n $file "$said"; fi
done
echo "1..$n"
`,
  'tests/old_test.sh': 'true\n',
};
const code = (name: string, value = 'right'): Files => ({ [`src/${name}.sh`]: `${name}=${value}\n` });
const check = (name: string): Files => ({ [`tests/${name}_test.sh`]: `grep -qs right src/${name}.sh\n` });
const fix = (name: string): Files => ({ ...code(name), ...check(name) });

async function landingsIn(directory: string): Promise<LandedChange[]> {
  const local = await openLocalRepository(directory);
  const all = [];
  for await (const landing of landedChangesOf(local.repository, local.head)) all.push(landing);
  await local.close();
  return all;
}

/** By subject: why it was dropped, or its kind and the files that it changes. */
async function screened(directory: string) {
  const local = await openLocalRepository(directory);
  const screen = createPrefilter(local.repository);
  const found: [string | undefined, string][] = [];
  for await (const landing of landedChangesOf(local.repository, local.head)) {
    const result = await screen(landing);
    const paths = 'dropped' in result ? [] : result.patch.changes.map(({ path }) => path);
    const outcome = 'dropped' in result ? result.dropped : `${result.kind}: ${paths.join(' ')}`;
    found.push([landing.commits[0].message.split('\n')[0], outcome]);
  }
  await local.close();
  return found.reverse();
}

function merge(directory: string, branch: string, message: string, commit: () => void) {
  git(directory, 'checkout', '--quiet', '-b', branch);
  commit();
  git(directory, 'checkout', '--quiet', 'main');
  git(directory, 'merge', '--quiet', '--no-ff', '--message', message, branch);
}

describe('history', () => {
  test('squashed, merged and rebased fixes are found, and every other change has its reason', async () => {
    const repo = createRepository(PROJECT);
    commitFiles(repo, fix('a'), 'Fix a (#1)');
    merge(repo, 'b', 'Merge pull request #2 from someone/b\n\nMake b right', () => {
      commitFiles(repo, check('b'), 'Test b');
      commitFiles(repo, code('b'), 'Fix b');
    });
    commitFiles(repo, check('c'), 'Show that c is wrong');
    commitFiles(repo, code('c', 'nearly'), 'Fix c');
    commitFiles(repo, code('c'), 'Address review comments');
    merge(repo, 'develop', "Merge branch 'develop'", () => {
      commitFiles(repo, fix('d'), 'Fix d (#3)');
      commitFiles(repo, fix('e'), 'feat: add e (#4)');
    });
    commitFiles(repo, code('f'), 'Fix f (#5)');
    commitFiles(repo, check('f'), 'Test f (#6)');
    const mistake = commitFiles(repo, fix('g'), 'Fix g (#7)');
    git(repo, 'revert', '--no-edit', mistake);
    commitFiles(repo, { 'package.json': '{}', ...check('h') }, 'Bump h (#8)');
    commitFiles(repo, fix('i'), 'refactor: move i (#9)');
    commitFiles(repo, { ...check('j'), 'src/j.sh': 'j\n'.repeat(401) }, 'Fix j (#10)');
    commitFiles(repo, { 'src/k.rs': 'fn k() {}\n' }, 'Fix k (#11)');
    commitFiles(repo, { 'src/l.rs': 'fn l() {}\n#[test]\nfn t() {}\n' }, 'Fix l (#12)');

    expect(await screened(repo)).toEqual([
      ['Start', 'no-parent'],
      ['Fix a (#1)', 'fix: src/a.sh tests/a_test.sh'],
      ['Merge pull request #2 from someone/b', 'fix: src/b.sh tests/b_test.sh'],
      ['Fix c', 'fix: src/c.sh tests/c_test.sh'],
      ['Fix d (#3)', 'fix: src/d.sh tests/d_test.sh'],
      ['feat: add e (#4)', 'feature: src/e.sh tests/e_test.sh'],
      ['Fix f (#5)', 'no-tests'],
      ['Test f (#6)', 'no-code'],
      ['Fix g (#7)', 'reverted'],
      ['Revert "Fix g (#7)"', 'revert'],
      ['Bump h (#8)', 'dependencies'],
      ['refactor: move i (#9)', 'upkeep'],
      ['Fix j (#10)', 'too-large'],
      ['Fix k (#11)', 'no-tests'],
      ['Fix l (#12)', 'fix: src/l.rs'],
    ]);
  });

  test('a shallow or partial clone gives what it holds', async () => {
    const repo = createRepository({ ...PROJECT, ...code('a', 'wrong') });
    commitFiles(repo, fix('a'), 'Fix a');
    commitFiles(repo, fix('b'), 'Fix b');
    git(repo, 'config', 'uploadpack.allowFilter', 'true');
    const cloned = (flag: string) => {
      const clone = tempDirectory();
      git(clone, 'clone', '--quiet', flag, `file://${repo}`, '.');
      return screened(clone);
    };
    const last = ['Fix b', 'fix: src/b.sh tests/b_test.sh'];
    expect(await cloned('--depth=2')).toEqual([['Fix a', 'no-parent'], last]);
    expect((await cloned('--filter=blob:none')).slice(1)).toEqual([['Fix a', 'files-missing'], last]);
  });

  test.each([
    ['fix(parser)!: keep commas', 'fix'],
    ['[Fix] `parse`: add a limit', 'fix'],
    ['Add a missing check for null', 'fix'],
    ['Fixed #12 -- Added support for arrays', 'feature'],
    ['parser: add streaming', 'feature'],
    ['feat: report a crash', 'feature'],
    ['chore: fix the linter', 'upkeep'],
    ['v6.15.3', 'upkeep'],
    ['Stop printing two minus signs', 'unclear'],
  ])('"%s" is taken for %s', (subject, kind) => expect(kindOf(subject)).toBe(kind));

  test('references are to this repository, outside code, the closing ones first', () => {
    const text = 'See #1, `#2`, other/one#3, &#39;. Closes https://h/me/it/issues/4, fixes: GH-5 and me/it#1';
    expect(referencesOf(text, 'Me/it')).toEqual([
      { number: 4, closes: true },
      { number: 5, closes: true },
      { number: 1, closes: false },
    ]);
  });
});

describe('the statement', () => {
  const id = 'abcdef1234'.repeat(4);
  const landingOf = (...messages: string[]) =>
    ({ commit: id, pull: 7, commits: messages.map((message) => ({ id, message })) }) as LandedChange;

  test("a commit message loses its trailers, diffs and the fix's own ids", () => {
    const message = [
      'Fix `split` for odd sums (#7)\n\nA cent was lost; see abcdef12 and https://h/o/r/pull/7/files, not 1234567.',
      '```diff\n-round\n+floor\n```',
      'diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-round\n+floor',
      'Fixes #3\nSigned-off-by: A <a@example.com>\nChange-Id: I123\n(cherry picked from commit 9876543)',
    ].join('\n\n');
    const merged = 'Merge pull request #7 from a/use-floor\n\nFix split for odd sums';
    expect(statementOf(landingOf(merged, message, 'fixup! use floor'), [])).toBe(
      'Fix `split` for odd sums\n\nA cent was lost; see [commit] and [link left out] not 1234567.',
    );
    expect(statementOf(landingOf('BUG: an empty list crashes'), [])).toBe('BUG: an empty list crashes');
    expect(statementOf(landingOf('Fix edge cases (#7)'), [])).toBe('');
  });

  test('an issue keeps a diff of results, and loses a patch', () => {
    const body =
      'I get:\n```diff\n-3\n+4\n```\nTry:\n```diff\n--- a/x\n+++ b/x\n-round\n+floor\n```\nDone in #7.';
    const issue = { number: 3, url: '', title: 'A cent is lost', body, labels: [], comments: ['Me too'] };
    expect(statementOf(landingOf('Use floor'), [issue])).toBe(
      'A cent is lost\n\nI get:\n```diff\n-3\n+4\n```\nTry:\n[patch left out]\nDone in [pull request].\n\nComment:\nMe too',
    );
  });
});

describe('mining', () => {
  const filesIn = (diff = '') => diff.match(/(?<=^\+\+\+ b\/).*/gm);

  async function miner(directory: string, command = TEST) {
    const { environment, repository, commit, config } = await createEnvironment({
      directory,
      commands: { test: command },
    });
    const findings = new MiningCache(tempDirectory());
    const prepared: string[] = [];
    const run = () =>
      mine({
        ...{ name: 'o/r', wanted: 9, depth: 99, features: false, issues: undefined, conditions: '' },
        ...{ cache: findings, signal, onProgress: () => {} },
        repoState: { repository, config, base: { branch: 'main', commit } },
        prepare: async (base) => (prepared.push(base), environment),
      });
    return { run, prepared };
  }

  test('only steady, fair proofs become tasks, and nothing is checked twice', async () => {
    const counter = join(tempDirectory(), 'runs');
    const everyOther = `echo >>${counter}; (( $(wc -l <${counter}) % 2 ))\n`;
    const repo = createRepository({ ...PROJECT, ...code('a', 'wrong'), ...code('b') });
    const base = commitFiles(repo, { 'tests/chance_test.sh': everyOther }, 'Test by chance (#1)');
    const wording = { 'src/a.sh': "a=right\necho 'no such value here'\n" };
    const expecting = { 'tests/a_test.sh': "grep -q 'no such value here' src/a.sh\n" };
    commitFiles(repo, { ...wording, ...expecting }, 'Fix the value of a (#2)');
    commitFiles(repo, { 'tests/chance_test.sh': null }, 'Remove a test (#3)');
    commitFiles(repo, { ...code('b', 'right-still'), ...check('b') }, 'Fix nothing in b at all (#4)');
    const naming = 'grep -qs helper src/c.sh || { echo "helper is not a function"; false; }\n';
    commitFiles(repo, { ...code('c', 'helper'), 'tests/c_test.sh': naming }, 'Fix the value of c (#5)');
    const once = `grep -qs right src/d.sh && mkdir ${counter}.once 2>/dev/null\n`;
    commitFiles(repo, { ...code('d'), 'tests/d_test.sh': once }, 'Fix the value of d (#6)');
    commitFiles(repo, fix('e'), 'Add the value of e (#7)');
    commitFiles(repo, fix('f'), 'Fix it (#8)');

    const { run, prepared } = await miner(repo);
    const mining = await run();
    expect(mining.dropped.map(({ reason }) => reason)).toEqual([
      ...['no-description', 'feature', 'flaky', 'unstated-name', 'nothing-fails-first'],
      ...['no-code', 'no-code', 'no-parent'],
    ]);
    expect(mining.tasks).toMatchObject([
      {
        base_commit: base,
        problem_statement: 'Fix the value of a',
        FAIL_TO_PASS: ['tests/a_test.sh'],
        PASS_TO_PASS: ['tests/old_test.sh'],
        origin: { text: 'commit', flaky: ['tests/chance_test.sh'], unstatedWording: ['no such value here'] },
      },
    ]);
    expect([mining.tasks[0]?.patch, mining.tasks[0]?.test_patch].map(filesIn)).toEqual([
      ['src/a.sh'],
      ['tests/a_test.sh'],
    ]);
    expect(await run()).toEqual(mining);
    expect(prepared).toHaveLength(4);
  });

  test('edited comments belong to the fix, so that the real tests replace no source', async () => {
    const source = (comment: string, value: string) => `# ${comment}\nimport os\n\n\nvalue = "${value}"\n`;
    const repo = createRepository({
      ...PROJECT,
      'src/a.py': source('Old', 'wrong'),
      'src/b.py': source('Old', 'b'),
    });
    const files = {
      'src/a.py': source('New', 'right'),
      'src/b.py': source('New', 'b'),
      'src/c.py': 'c = 1\n',
      'tests/a_test.sh': 'grep -qs right src/a.py\n',
    };
    commitFiles(repo, files, 'Fix the value of a');
    const { tasks } = await (await miner(repo)).run();
    expect([tasks[0]?.patch, tasks[0]?.test_patch].map(filesIn)).toEqual([
      ['src/a.py', 'src/b.py', 'src/c.py'],
      ['tests/a_test.sh'],
    ]);
  });

  test('tests that cannot run end the search, and are tried again next time', async () => {
    const repo = createRepository(PROJECT);
    for (const name of 'abcde') commitFiles(repo, fix(name), `Fix the value of ${name}`);
    const { run, prepared } = await miner(repo, 'no-such-runner');
    const { end, dropped } = await run();
    expect({ end, dropped: dropped.length }).toEqual({ end: 'environment', dropped: 4 });
    expect(dropped[0]?.detail).toContain('command not found');
    await run();
    expect(prepared).toHaveLength(8);
  });
});

describe('cost and comparison', () => {
  const { limits } = defaultRepoConfig();
  const model = (price?: { input: number; cachedInput: number; output: number }) => ({
    label: 'm',
    settings: { name: 'unheard-of', api: 'chat' as const, price },
  });

  test('the estimate has a basis, stays within the limits, and takes no unknown price for zero', () => {
    const priced = model({ input: 1, cachedInput: 0.1, output: 10 });
    const { usd, usdWithoutCache, limit } = estimateCost(priced, 10, limits, []);
    expect(usd).toBeCloseTo(10 * (0.027 + 0.0755 + 0.112), 1);
    expect(usdWithoutCache).toBeCloseTo(10 * (0.782 + 0.112), 1);
    expect(limit).toEqual({ usd: 30 });
    expect(estimateCost(priced, 10, { ...limits, usd: 0.1 }, []).usd).toBe(1);
    const own = [1, 2, 3].map((spent) => ({ usd: spent, inputTokens: 10, outputTokens: 0 }));
    expect(estimateCost(priced, 2, limits, own)).toMatchObject({
      usd: 4,
      basis: expect.stringContaining('3 earlier tasks'),
    });
    expect(estimateCost(model(), 2, limits, [])).toMatchObject({ usd: null, limit: { tokens: 20_000_000 } });
  });

  test.each([
    [5, 0, 0.0625, /chance could explain/],
    [6, 0, 0.03125, /more than chance/],
    [8, 2, 0.109375, /chance could explain/],
    [0, 0, 1, /No task tells/],
  ])('%d wins against %d have p = %d', (wins, losses, p, reading) => {
    const tasks = Array.from({ length: wins + losses }, (_, at) => at);
    const side = (name: string, won: boolean) => ({
      model: name,
      resolved: new Map(tasks.map((at) => [String(at), at < wins === won])),
    });
    const [pair] = pairingsOf([side('a', true), side('b', false)]);
    expect(pair?.p).toBeCloseTo(p, 10);
    expect(pair && describePairing(pair)).toMatch(reading);
  });

  test("models are compared on the tasks that all finished, and a mishap is no other model's win", () => {
    const results = (...causes: string[]) =>
      causes.map((cause, at) => ({ id: `t${at}`, cause, resolved: cause === 'resolved', usage: NO_USAGE }));
    const { tasks, models, pairs } = compare(
      ['t0', 't1', 't2'].map((id) => ({ instance_id: id })) as Task[],
      [
        { label: 'a', results: results('resolved', 'resolved', 'resolved') as TaskResult[] },
        { label: 'b', results: results('not-fixed', 'model') as TaskResult[] },
      ],
    );
    expect(tasks).toEqual(['t0', 't1']);
    expect(models.map(({ resolved, finished }) => `${resolved}/${finished}`)).toEqual(['2/2', '0/2']);
    expect(pairs[0]?.only).toEqual([1, 0]);
  });

  test("bad flags are refused, and no model gets another's price", () => {
    const choose = (
      flags: object,
      env: Record<string, string> = { OPENAI_BASE_URL: 'http://127.0.0.1:9/v1' },
    ) =>
      readChoices(
        { sandbox: 'host', tasks: 1, depth: 1, jobs: 1, ...flags },
        loadSettings({ env, envFile: false }),
      );
    expect(() => choose({}, {})).toThrow('--mine-only');
    expect(() => choose({ github: 'https://h/o/r' })).toThrow('OWNER/NAME');
    expect(() => choose({ model: ['a,b'] })).toThrow('Put a space');
    expect(() => choose({ model: ['a=1'] })).toThrow('dollars per million');
    expect(() => choose({ model: ['a', 'a=1,1,1'] })).toThrow('twice');
    const env = { OPENAI_API_KEY: 'k', FIXWRIGHT_MODEL: 'mine', FIXWRIGHT_PRICE: '1,1,1' };
    expect(() => choose({ model: ['mine', 'theirs'], budget: 5 }, env)).toThrow('price of theirs is unknown');
  });
});

describe('with GitHub', () => {
  let github: GitHubStandIn;
  beforeAll(async () => void (github = await startGitHub()));
  afterAll(() => github.close());
  const later = () => github.clock.advance({ minutes: 5 });

  /** An issue that was discussed, then fixed by a pull request, then discussed again. */
  async function fixedIssue(options: { name: string; private?: boolean }) {
    const hosted = github.createRepository({ ...options, files: { ...PROJECT, ...code('a', 'wrong') } });
    const { issue } = await hosted.openIssue({ title: 'The value of a is off', body: 'It is wrong.' });
    await hosted.comment(issue.number, 'It should be right.');
    const { comment } = await hosted.comment(issue.number, 'Looking.');
    later();
    const { pull } = await hosted.openPull({
      title: 'SPOILER',
      body: `Fixes #${issue.number}`,
      files: fix('a'),
    });
    later();
    await hosted.editComment(comment.id, 'SPOILER');
    await hosted.comment(issue.number, 'SPOILER');
    await hosted.editIssue(issue.number, { title: 'SPOILER' });
    const { sha } = await hosted.merge(pull.number, { method: 'squash' });
    return { hosted, sha };
  }
  const connect = (name: string, token?: string) =>
    openClosedIssues(
      `example-org/${name}`,
      { apiUrl: github.apiUrl, webUrl: github.url, token, allowedOwners: [] },
      signal,
    );

  test.each([
    ['origin\tgit@github.com:me/it.git (fetch)\nupstream\thttps://github.com/them/it (fetch)\n', 'them/it'],
    ['origin\tssh://git@ssh.github.com:443/me/it.js.git (fetch)\n', 'me/it.js'],
    ['origin\thttps://user:secret@github.com/12/it/ (fetch)\n', '12/it'],
    ['origin\thttps://example.com/me/it.git (fetch)\n', undefined],
  ])('the repository is read from the remotes %j', (remotes, name) =>
    expect(repositoryAmong(remotes, 'https://github.com')).toBe(name),
  );

  test('an issue is read as it stood, with no token, also for a commit that names no pull request', async () => {
    const { hosted } = await fixedIssue({ name: 'public', private: false });
    const [landing] = (await landingsIn(hosted.clone())) as [LandedChange];
    const source = await connect('public');
    const issues = [{ number: 1, title: 'The value of a is off', comments: ['It should be right.'] }];
    expect(await source.issuesClosedBy(landing)).toMatchObject(issues);
    expect(await source.issuesClosedBy({ ...landing, pull: undefined })).toMatchObject(issues);

    const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Date.now() / 1000 + 3600) };
    github.faults.fail({ method: 'GET', path: '/issues/1', status: 403, headers });
    expect(await source.issuesClosedBy(landing)).toBeUndefined();
    expect(source.problem).toMatch(/rate limit.*GITHUB_TOKEN/);
    expect((await connect('absent')).problem).toMatch(/404.*set GITHUB_TOKEN/);
  });

  test('the command asks first, compares models, resumes, posts nothing and leaves the clone alone', async () => {
    const { hosted, sha } = await fixedIssue({ name: 'private' });
    const repo = hosted.clone();
    git(repo, 'remote', 'add', 'origin', `${github.url}/example-org/private.git`);
    git(repo, 'tag', 'v2');
    const stateOfClone = () => [
      git(repo, 'count-objects'),
      git(repo, 'for-each-ref'),
      git(repo, 'status', '-s'),
    ];
    const before = stateOfClone();
    github.traffic.length = 0;

    const model = await startModelServer(({ body, messages }) => {
      if (body.model === 'poor') return step(call('give_up', { reason: 'No idea.' }));
      const look = `git log --all --format=%s; git cat-file -e ${sha.slice(0, 12)} || echo unknown; ls tests`;
      return messages.some(({ role }) => role === 'result')
        ? step(bash('echo a=right >src/a.sh; echo "grep -q right src/a.sh" >tests/own_test.sh'), submit())
        : step(bash(look));
    });
    const [config, out] = [join(tempDirectory(), 'config.yml'), tempDirectory()];
    writeFileSync(config, `test: ${TEST}\nreview: false\n`);
    const env = {
      ...{ GHE_HOST: github.env.GHE_HOST, GHE_PROTOCOL: 'http', FIXWRIGHT_DATA_DIR: tempDirectory() },
      ...{ GITHUB_TOKEN: github.createUser('maintainer').token, OPENAI_BASE_URL: model.url },
    };
    const common = ['--config', config, '--sandbox', 'host', '--json'];
    const backtest = (...flags: string[]) =>
      cli(
        [
          'backtest',
          '--repo',
          repo,
          '--out',
          out,
          ...common,
          '--model',
          'good=1,1,1',
          'poor=2,2,2',
          ...flags,
        ],
        { env },
      );

    try {
      const unasked = await backtest();
      expect(unasked).toMatchObject({
        exitCode: 2,
        json: { stopped: expect.stringContaining('--yes'), reasons: { 'no-parent': 1 } },
      });
      expect(unasked.stderr).toMatch(/Likely cost:\n {2}good, 1 task: \$0\.79.*\n {4}Basis: /);
      expect(model.requests).toEqual([]);

      const { exitCode, json } = await backtest('--yes', '--budget', '5');
      expect({ exitCode, ...json }).toMatchObject({
        exitCode: 0,
        repository: 'example-org/private',
        tasks: [{ commit: sha, text: 'issue', failToPass: ['tests/a_test.sh'] }],
        models: [
          { model: 'good', resolved: 1, verdicts: { proven: { graded: 1, wrong: 0 } } },
          { model: 'poor', resolved: 0, finished: 1 },
        ],
        pairs: [{ only: [1, 0], p: 1 }],
      });
      const seen = model.requests.flatMap(({ messages }) => messages.map(({ text }) => text)).join('\n');
      expect(seen).toMatch(/It should be right[^]*Start\n[^]*unknown\nold_test/);
      expect(seen).not.toMatch(/SPOILER|a_test/);
      const links = [...readFileSync(json.report, 'utf8').matchAll(/href="(models\/[^"]+)"/g)];
      expect(links.map(([, path = '']) => existsSync(join(out, path)))).toEqual([true, true, true, true]);

      const asked = model.requests.length;
      expect(await backtest()).toMatchObject({ exitCode: 0, json: { models: json.models } });
      expect(model.requests).toHaveLength(asked);

      const repos = tempDirectory();
      symlinkSync(repo, join(repos, 'example-org__private'));
      const gold = ['--repos', repos, '--out', tempDirectory(), '--predictions', 'gold', ...common];
      expect((await cli(['bench', json.tasksFile, ...gold], { env })).json).toMatchObject({ resolved: 1 });
    } finally {
      await model.close();
    }
    expect(new Set(github.traffic.map(({ method }) => method))).toEqual(new Set(['GET']));
    expect(stateOfClone()).toEqual(before);
  });
});
