// A repository's suite and those of its projects, each with its runs and its record, and the runs that lead to no verdict.
import { allFinished } from '../../base/deferred.ts';
import type { Environment } from '../../environment/environment.ts';
import { hasTestCommand } from '../../environment/projects.ts';
import type { Project } from '../../environment/recipe.ts';
import { textOf } from '../../git/git-process.ts';
import { openCodeIndex } from '../../locate/code-index.ts';
import type { SuiteKind } from '../request.ts';
import { createBaseCache } from './base-cache.ts';
import { HOPELESS_SHARE, planSelection, type ChangeToTest } from './choose-scope.ts';
import type { CompiledTrees } from './compiled/compiled-trees.ts';
import type { Outcomes } from './outcomes.ts';
import { KnownSuite } from './record/known-suite.ts';
import { learnSuite } from './record/learn-suite.ts';
import { runWholeIfItFits, type RecordedSuite } from './record/recorded-suite.ts';
import { RunMemory } from './run-memory.ts';
import { createSuite, type TreeToTest } from './suite.ts';

interface SuitesOptions {
  environment: Environment;
  dataDir?: string;
  runsToProve?: number;
  onProgress?: (line: string) => void;
}

export class RepositorySuites {
  readonly #options: SuitesOptions;
  readonly #kept = new Map<Project | undefined, Omit<RecordedSuite, 'whole'> & { memory: RunMemory }>();

  constructor(options: SuitesOptions) {
    this.#options = options;
  }

  /** @param project Undefined for the repository's own test command. */
  of(project: Project | undefined, signal: AbortSignal | undefined, compiled?: CompiledTrees): RecordedSuite {
    const { dataDir, runsToProve } = this.#options;
    let kept = this.#kept.get(project);
    if (!kept) {
      const known = new KnownSuite(this.#options.environment, dataDir, project);
      kept = { environment: known.environment, known, memory: new RunMemory(), selections: new Map() };
      this.#kept.set(project, kept);
    }
    const { environment, known, memory, selections } = kept;
    const cache = dataDir === undefined ? undefined : createBaseCache(dataDir, environment);
    const whole = createSuite({
      environment,
      command: environment.recipe.commands.test?.trim() ?? '',
      memory,
      cache,
      compiled,
      runsToProve,
      onProgress: this.#progressOf(project),
      signal,
    });
    return { environment, known, whole, cache, compiled, selections };
  }

  /** Where the suite does not fit, nothing is run, since the tests that a patch needs are not known yet. */
  async testAhead(commit: string, signal: AbortSignal): Promise<SuiteKind> {
    const suite = this.of(undefined, signal);
    await suite.known.admits(commit);
    const target = await this.#baseOf(commit);
    const base = await runWholeIfItFits(suite, target);
    if (base?.ranToEnd) return { isPerTest: base.run.kind === 'per-test' };
    return { isPerTest: (await suite.known.at(target.tree)).record.runners.length > 0 };
  }

  async learn(commit: string, signal: AbortSignal | undefined): Promise<void> {
    const { environment, dataDir } = this.#options;
    const { repository } = environment;
    const suites = this.#testable().map((project) => ({ project, suite: this.of(project, signal) }));
    for (const { suite } of suites) {
      if (!(await suite.known.admits(commit)))
        throw new Error(
          `Only the trusted commit or one in its history can be learned, and ${commit} is neither.`,
        );
    }
    const id = textOf(await repository.git(['rev-parse', `${commit}^{commit}`]));
    // Ranking works without the index, so its failure is no reason to learn nothing.
    await openCodeIndex({ repository, commit: id, dataDir })
      .prepare({ signal })
      .catch(() => signal?.throwIfAborted());
    for (const { project, suite } of suites)
      await learnSuite(suite, await this.#baseOf(commit), { signal, onProgress: this.#progressOf(project) });
  }

  async exceedsLimit(tree: string): Promise<boolean> {
    const facts = await allFinished(
      this.#testable().map((project) => this.of(project, undefined).known.at(tree)),
    );
    return facts.some(({ exceedsLimit }) => exceedsLimit);
  }

  async selectionFor(change: ChangeToTest): Promise<string[] | undefined> {
    const suites = this.#testable().map((project) => this.of(project, change.signal));
    const plans = await allFinished(suites.map((suite) => planSelection(suite, change)));
    if (plans.every((plan) => plan === undefined)) return undefined;
    const allOf = async ({ known }: RecordedSuite): Promise<string[]> =>
      (await known.at(change.patch.tree)).testFiles.map(({ path }) => path);
    return (await allFinished(suites.map(async (suite, index) => plans[index] ?? allOf(suite)))).flat();
  }

  async run(
    target: TreeToTest,
    { files, index = 0, signal }: { files?: readonly string[]; index?: number; signal?: AbortSignal },
  ): Promise<Outcomes> {
    const { repository, recipe, limits } = this.#options.environment;
    const { whole, known } = this.of(undefined, signal);
    const { commit, tree } = target;
    if (files?.length) return whole.within(files).run(target, index);

    const hasFinished = whole.known(target).some(({ ranToEnd }) => ranToEnd);
    if (!hasFinished && (await this.exceedsLimit(tree))) {
      const selection = await this.selectionFor({
        commit,
        patch: await repository.diff(commit, tree),
        signal,
      });
      if (selection?.length) return whole.within(selection).run(target, index);
      if (!recipe.projects)
        return whole.attempt(target, Math.ceil(HOPELESS_SHARE * limits.testSeconds * 1000));
    }
    const outcomes = await whole.run(target, index);
    if (!recipe.projects) await known.note(tree, outcomes.run);
    return outcomes;
  }

  /** Each suite that has a record of its own. */
  #testable(): (Project | undefined)[] {
    return this.#options.environment.recipe.projects?.filter(hasTestCommand) ?? [undefined];
  }

  async #baseOf(commit: string): Promise<TreeToTest> {
    return { commit, tree: await this.#options.environment.repository.treeOf(commit), label: 'the base' };
  }

  #progressOf(project: Project | undefined): (line: string) => void {
    return (line) => this.#options.onProgress?.(project ? `${line} [${project.name}]` : line);
  }
}
