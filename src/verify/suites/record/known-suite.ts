// Keeps one suite's record and coverage, and lets only the runs of trusted trees add to them.
import { KeyedLock } from '../../../base/serial-queue.ts';
import type { Environment } from '../../../environment/environment.ts';
import { environmentOfProject, ownersOf } from '../../../environment/projects.ts';
import type { Project } from '../../../environment/recipe.ts';
import { isAncestor } from '../../../git/merge.ts';
import { coverageSchema, mergeCoverage, type RecordedCoverage } from '../../ranking/coverage.ts';
import { cacheFile, type CacheFile } from '../cache-files.ts';
import type { ExecutedRun } from '../executed-run.ts';
import { addRun, type ObservedRun } from './add-run.ts';
import {
  estimateSuite,
  exceedsLimit,
  testFilesAmong,
  type SuiteEstimate,
  type SizedFile,
} from './estimate.ts';
import { emptyRecord, recordSchema, type SuiteRecord } from './suite-record.ts';

/** Part of every key. Raise it when the meaning of a stored field changes. */
const FORMAT = 1;

/** Orders this process's updates. One from another process may be lost, which costs only time. */
const updates = new KeyedLock();

/** What is known of the suite at one tree. */
export interface SuiteFacts {
  record: SuiteRecord;
  testFiles: SizedFile[];
  estimate: SuiteEstimate;
  exceedsLimit: boolean;
}

export class KnownSuite {
  /** Undefined where nothing is kept beyond this object's life. */
  readonly dataDir: string | undefined;
  /** As if the repository had only this suite's project. */
  readonly environment: Environment;
  readonly #isInside: (path: string) => boolean;
  readonly #key: string;
  readonly #files: { record: CacheFile; coverage: CacheFile } | undefined;
  readonly #trustedTrees: Set<string>;
  readonly #noted = new WeakSet<ExecutedRun>();
  /** These stand in for a disk that cannot be read or written. */
  #record = emptyRecord();
  #coverage: RecordedCoverage | undefined;

  /**
   * @param whole The repository's environment. Its commit and its dependencies' versions may differ from run to run.
   * @param project Undefined for the repository's own test command.
   */
  constructor(whole: Environment, dataDir?: string, project?: Project) {
    const environment = project ? environmentOfProject(whole, project) : whole;
    const { repository, recipe, image, trustedTree } = environment;
    const variables = Object.entries(recipe.env).sort();
    this.#key = JSON.stringify([
      FORMAT,
      repository.key,
      image,
      recipe.directory,
      recipe.commands.test,
      variables,
    ]);
    this.#files =
      dataDir === undefined
        ? undefined
        : {
            record: cacheFile(dataDir, 'suite-records', [this.#key]),
            coverage: cacheFile(dataDir, 'suite-records', [this.#key, 'coverage']),
          };
    this.dataDir = dataDir;
    this.environment = environment;
    const owner = project ?? recipe;
    const owners: Pick<Project, 'directory'>[] = (project && whole.recipe.projects) ?? [owner];
    this.#isInside = (path) => ownersOf(owners, path).some(({ directory }) => directory === owner.directory);
    this.#trustedTrees = new Set([trustedTree]);
  }

  /** Whether the commit is the trusted one or lies in its history. From then on, the runs of its tree are noted. */
  async admits(commit: string): Promise<boolean> {
    const { repository, trustedCommit } = this.environment;
    const tree = await repository.treeOf(commit);
    if (this.#trustedTrees.has(tree)) return true;
    if (!(await isAncestor(repository, commit, trustedCommit))) return false;
    this.#trustedTrees.add(tree);
    return true;
  }

  async at(tree: string): Promise<SuiteFacts> {
    const { repository, limits, trustedTree } = this.environment;
    const [record, entries] = await Promise.all([this.#read(), repository.listFiles(tree)]);
    const testFiles = testFilesAmong(entries, record, this.#isInside);
    // A patch is no new commit of the base: its run is not noted, so each patch would wait out the limit anew.
    const baseTree = this.#trustedTrees.has(tree) ? tree : trustedTree;
    const now = { limitMs: limits.testSeconds * 1000, tree: baseTree, nowMs: Date.now() };
    return {
      record,
      testFiles,
      estimate: estimateSuite(record, testFiles),
      exceedsLimit: exceedsLimit(record, testFiles, now),
    };
  }

  async coverage(): Promise<RecordedCoverage | undefined> {
    return coverageSchema.safeParse(await this.#files?.coverage.read()).data ?? this.#coverage;
  }

  /** Adds a run of whole test files to the record, unless its tree is not trusted. */
  async note(
    tree: string,
    run: ExecutedRun,
    how: Pick<ObservedRun, 'selection' | 'isLearning'> = {},
  ): Promise<void> {
    if (!this.#trustedTrees.has(tree) || this.#noted.has(run)) return;
    this.#noted.add(run);
    const { repository, limits } = this.environment;
    const entries = await repository.listFiles(tree);
    const observed = {
      ...how,
      run,
      tree,
      entries,
      isInside: this.#isInside,
      limitMs: limits.testSeconds * 1000,
    };
    await updates.run(this.#key, undefined, async () => {
      const record = addRun(await this.#read(), { ...observed, atMs: Date.now() });
      this.#record = record;
      await this.#files?.record.write({ ...record, files: [...record.files] });
      if (!run.coverage) return;
      this.#coverage = mergeCoverage([await this.coverage(), run.coverage], (path) => record.files.has(path));
      if (this.#coverage) await this.#files?.coverage.write(this.#coverage);
    });
  }

  async #read(): Promise<SuiteRecord> {
    const stored = recordSchema.safeParse(await this.#files?.record.read()).data;
    return stored && stored.writtenMs >= this.#record.writtenMs ? stored : this.#record;
  }
}
