// An environment and a verifier that understand two lines of shell, and do with them what a real shell does.
// The command `echo 'TEXT' > PATH` writes a file. A test is a file in tests/ that holds `grep -q WORD PATH`.
import { defaultRepoConfig } from '../../src/config/repo-config.ts';
import type { Environment, WorkspaceTarget } from '../../src/environment/environment.ts';
import type { PreparedBase } from '../../src/round/context.ts';
import type { Sandbox } from '../../src/sandbox/sandbox.ts';
import { Outcomes } from '../../src/verify/suites/outcomes.ts';
import type { TestResult } from '../../src/verify/suites/reports/report.ts';
import { serialSlots } from '../../src/sandbox/run-slots.ts';
import { toVerification, type VerificationDraft } from '../../src/verify/verdict/decision.ts';
import type { Verifier } from '../../src/verify/verifier.ts';
import type { Workspace } from '../../src/worktree/workspace.ts';
import type { InMemoryRepository, Tree } from './in-memory-repository.ts';
import { unavailable } from './in-memory-run.ts';

const TEST_COMMAND = 'sh tap.sh';
const EXITED = { ending: 'exited', exitCode: 0, output: '', omittedBytes: 0, durationMs: 0 } as const;

export class InMemoryBase implements PreparedBase {
  /** How many workspaces have been opened, and how many of them are open now. */
  readonly workspaces = { opened: 0, open: 0 };
  /** Each tree that was given a verdict. */
  readonly verified: string[] = [];
  /** Makes the suite a slow one. A verdict waits for this, which is given the number of the verification, from 1. */
  slowRun?: (verification: number) => Promise<unknown>;
  /** A test replaces the methods that it is about. */
  readonly environment: Environment;
  readonly verifier: Verifier;
  readonly #repository: InMemoryRepository;

  constructor(repository: InMemoryRepository) {
    this.#repository = repository;
    const commands = { test: TEST_COMMAND };
    this.environment = {
      repository,
      recipe: { image: {}, commands, directory: '', env: {}, dependencyGlobs: [], sources: {} },
      limits: defaultRepoConfig().limits,
      runSlots: serialSlots(),
      allowsShards: false,
      image: 'memory',
      hosts: [],
      warm: true,
      notes: [],
      trustedCommit: '',
      trustedTree: '',
      identify: async () => undefined,
      open: async (target) => this.#open(target),
    };
    this.verifier = {
      refusalsOf: async () => [],
      testAhead: async () => ({ isPerTest: true }),
      exceedsLimit: async () => false,
      learn: async () => {},
      selectionFor: async () => undefined,
      outcomesOf: async ({ tree }) => runTests(repository.filesOf(tree)),
      verify: async ({ patch, onSlowRun }) => {
        this.verified.push(patch.tree);
        if (this.slowRun) {
          await onSlowRun?.({ isPerTest: true });
          await this.slowRun(this.verified.length);
        }
        const draft = decide(repository.filesOf(patch.baseTree), repository.filesOf(patch.tree));
        return { ...toVerification({ ...draft, evidence: 'per-test' }, patch.tree), command: TEST_COMMAND };
      },
    };
  }

  #open({ commit, tree = commit, checkpoints = [] }: WorkspaceTarget): Workspace {
    const repository = this.#repository;
    // A checkpoint's delta is just the name of its tree.
    let saved = checkpoints.at(-1)?.delta ?? tree;
    let files = repository.filesOf(saved);
    const sandbox: Sandbox = {
      paths: { work: '/work', home: '/home', harness: '/harness' },
      async run(command) {
        if (command.startsWith('grep')) return { ...EXITED, exitCode: Number(!greps(files, command)) };
        const [, text, path] = /^echo '(.*)' > (\S+)$/.exec(command) ?? [];
        if (!path) return { ...EXITED, exitCode: 127, output: 'command not found' };
        files = { ...files, [path]: `${text}\n` };
        return EXITED;
      },
      script: unavailable('scripts'),
      upload: unavailable('uploads'),
      endProcesses: async () => {},
      takeNetworkLog: () => ({ reached: [], refused: [] }),
      close: async () => void (this.workspaces.open -= 1),
    };
    this.workspaces.opened += 1;
    this.workspaces.open += 1;
    return {
      sandbox,
      projectDirectory: sandbox.paths.work,
      build: async () => undefined,
      async checkpoint() {
        if (repository.writeTree(files) === (await repository.treeOf(saved))) return undefined;
        saved = repository.writeTree(files);
        return { delta: saved, tree: saved };
      },
      capture: async () => ({
        kind: 'patch',
        patch: await repository.diff(commit, repository.writeTree(files)),
      }),
      rollBack: unavailable('way back'),
      ignores: async () => false,
      writeRules: async () => ({}),
      close: () => sandbox.close(),
    };
  }
}

const testsOf = (files: Tree) => Object.entries(files).filter(([path]) => path.startsWith('tests/'));

function greps(files: Tree, command: string) {
  const [, word = '', path = ''] = /^grep -q (\S+) (\S+)$/m.exec(command) ?? [];
  return files[path]?.includes(word);
}

function runTests(files: Tree) {
  const tests = testsOf(files).map(([name, text]): TestResult => {
    return { name, file: name, status: greps(files, text) ? 'passed' : 'failed' };
  });
  const exitCode = Number(tests.some(({ status }) => status === 'failed'));
  const report = { runners: ['tap'], tests, faults: [], complete: true };
  return new Outcomes({ kind: 'per-test', ...EXITED, ...report, command: TEST_COMMAND, exitCode });
}

function decide(base: Tree, patched: Tree): VerificationDraft {
  if (testsOf(patched).length === 0) return { verdict: 'unverified', reason: 'There are no tests.' };
  const regressions = runTests(patched).failedNames;
  if (regressions.length > 0) return { verdict: 'rejected', reason: 'A test fails.', regressions };
  const failToPass = runTests({ ...base, ...Object.fromEntries(testsOf(patched)) }).failedNames;
  return failToPass.length > 0
    ? { verdict: 'proven', reason: 'A test fails before and passes after.', failToPass }
    : { verdict: 'passing', reason: 'No test fails before.' };
}
