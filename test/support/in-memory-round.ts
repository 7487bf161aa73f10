// Whole rounds in memory: the real phases over a repository, a sandbox, a verifier, a model and a forge of our own.
//
//   const app = new InMemoryRound({ programmer: [FIX], designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] });
//   await app.advance();
//   expect(app.phases).toEqual(['prepare', 'work', 'verify', 'work', 'review', 'publish', 'report', 'ended']);
import { parseRepoConfig } from '../../src/config/repo-config.ts';
import type { Journal } from '../../src/events/journal.ts';
import type { Postponed } from '../../src/events/outcome.ts';
import type { Request } from '../../src/events/request.ts';
import type { Phase } from '../../src/events/round-state.ts';
import type { LoggedEvent } from '../../src/events/run-event.ts';
import { applyToRun, foldRun } from '../../src/events/run-state.ts';
import type { CodeIndex } from '../../src/locate/code-index.ts';
import type { Gate, Resources, RoundContext } from '../../src/round/context.ts';
import type { Publication, PublishResult, RepoState } from '../../src/round/forge.ts';
import type { SandboxProvider } from '../../src/sandbox/sandbox.ts';
import { InMemoryBase } from './in-memory-base.ts';
import { ScriptedModel, type Script } from './in-memory-model.ts';
import { InMemoryRepository, type Tree } from './in-memory-repository.ts';
import { InMemoryRun, RESOURCES, unavailable } from './in-memory-run.ts';
import { commitId, LABEL } from './logs.ts';
import { bash, call, step, submit } from './replies.ts';

/** The greeting lacks "hello", and a test holds it to "world". */
export const GREETER: Tree = {
  'src/greet.sh': 'echo helo world\n',
  'tests/world.sh': 'grep -q world src/greet.sh\n',
};

export const greet = (words: string) => bash(`echo 'echo ${words}' > src/greet.sh`);
export const testFor = (word: string) => bash(`echo 'grep -q ${word} src/greet.sh' > tests/${word}.sh`);

export const FIX = step(testFor('hello'), greet('hello world'), submit('Spell hello.'));
export const BREAK = step(greet('hello'), submit('Spell hello.'));
export const LESSON = step(call('reflect', { lesson: 'Keep the world in the greeting.' }));
/** The designer's test passes with `FIX`. */
export const HAND_IN_PASSING = step(testFor('hell'), call('hand_in'));
/** The designer's test fails with `FIX`, and passes with `REVISE`. */
export const HAND_IN_FAILING = step(testFor('welcome'), call('hand_in'));
export const REVISE = step(greet('hello world, welcome'), submit('Spell hello, and add a welcome.'));
export const NO_FINDINGS = step(call('report', { findings: [] }));
export const FINDING = step(call('report', { findings: [{ kind: 'requirement', text: 'It is curt.' }] }));

export const CAP: Postponed = { kind: 'postponed', reason: 'The cap is reached.' };

/** A gate that allows so many replies. */
export function capAfter(replies: number): Gate {
  let asked = 0;
  return {
    beforeRound: async () => undefined,
    beforeReply: async () => (++asked > replies ? CAP : undefined),
  };
}

const NO_SANDBOXES: SandboxProvider = {
  kind: 'host',
  ensureImage: unavailable('image'),
  open: unavailable('sandbox'),
  sweep: unavailable('sandbox'),
};

export const EMPTY_INDEX: CodeIndex = {
  prepare: async () => {},
  rank: async () => [],
  nearestTests: async () => [],
  map: async () => '',
  definitions: async () => [],
  references: unavailable('references'),
};

export interface RoundOptions {
  /** The repository's `.github/fixwright.yml`. */
  config?: string;
  /** Default: `GREETER`. */
  files?: Tree;
  /** The base commit as git stores it, where a log names its id. */
  commit?: string;
  /** The log of a worker that was stopped. */
  earlier?: readonly LoggedEvent[];
  /** The repository that `earlier` was made with, since a checkpoint here only names its tree. */
  repository?: InMemoryRepository;
  reviewFrom?: Resources['reviewFrom'];
  /** What starts the run. Default: the label. */
  requests?: Request[];
}

/** A run whose issue has been labelled. */
export class InMemoryRound extends InMemoryRun {
  readonly repository: InMemoryRepository;
  readonly base: InMemoryBase;
  /** What the forge finds. A test may replace it between two attempts. */
  repoState: RepoState;
  readonly resources: Resources = {
    ...RESOURCES,
    sandboxes: async () => NO_SANDBOXES,
    openCodeIndex: () => EMPTY_INDEX,
  };
  /** The requests to the model, over all attempts. */
  readonly requests: ScriptedModel['requests'] = [];
  /** The tree of each commit that the forge has made. */
  readonly committed: string[] = [];
  readonly #script: Script;
  #journal: Journal | undefined;

  constructor(script: Script, options: RoundOptions = {}) {
    super(options.earlier);
    const { config = '', files = GREETER, repository = new InMemoryRepository() } = options;
    this.#script = script;
    this.resources.reviewFrom = options.reviewFrom;
    this.repository = repository;
    this.base = new InMemoryBase(repository);
    this.repoState = {
      repository,
      base: { branch: 'main', commit: repository.writeCommit(files, options.commit) },
      config: parseRepoConfig(config, 'fixwright.yml'),
    };
    this.forge.fetchRepoState = async () => this.repoState;
    this.forge.publish = (publication) => this.#publish(publication);
    if (this.run.requests.length === 0) this.post(...(options.requests ?? [LABEL]));
  }

  get round() {
    return this.run.rounds.at(-1)!;
  }

  /** The phases that the latest round's log folds to, one after the other. */
  get phases() {
    const run = foldRun([]);
    let phases: Phase[] = [];
    for (const event of this.log.events) {
      applyToRun(run, event);
      if (event.type === 'round.started') phases = [];
      const phase = run.rounds.at(-1)?.phase;
      if (phase && phase !== phases.at(-1)) phases.push(phase);
    }
    return phases;
  }

  /** Whose reply each request to the model asked for. */
  get speakers() {
    return this.requests.map(({ speaker }) => speaker);
  }

  /** The greeting in each commit that the forge has made. */
  get greetings() {
    return this.committed.map((tree) => this.repository.filesOf(tree)['src/greet.sh']!.slice(5, -1));
  }

  override async advance(options: Partial<RoundContext> = {}) {
    const model = new ScriptedModel(this.#script, this.log.events);
    const given = { resources: { ...this.resources, model }, prepared: this.base, ...options };
    try {
      return await super.advance(given, ({ journal }) => (this.#journal = journal));
    } finally {
      this.requests.push(...model.requests);
    }
  }

  /** Like GitHub's, it makes only what the log lacks. */
  async #publish({ patch, parents, mayProceed }: Publication): Promise<PublishResult> {
    const journal = this.#journal!;
    const { run, round } = journal;
    const commit = round.createdCommit ?? commitId(String(round.number));
    if (!round.pushed && !(await mayProceed())) return { kind: 'withheld' };
    if (!round.createdCommit) {
      this.committed.push(patch.tree);
      await journal.append({ type: 'commit.created', commit });
    }
    if (!round.pushed) {
      this.repository.addCommit(commit, patch.tree, parents[0]!);
      this.repoState = { ...this.repoState, head: commit };
      await journal.append({ type: 'commit.pushed', commit, branch: 'fix' });
    }
    if (!run.pull) await journal.append({ type: 'pull.opened', pull: { number: 2, url: '', branch: 'fix' } });
    return { kind: 'published' };
  }
}
