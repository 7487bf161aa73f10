import { setTimeout as sleep } from 'node:timers/promises';
import { startChecks, type CheckGroup, type Diagnosis } from '../../base/diagnosis.ts';

const REPEAT_MS = 5000;
/** Long enough for the checks that only ask a question. */
const FIRST_WAIT_MS = 1500;

export interface Check {
  name: string;
  /** Undefined until the check has ended. */
  finding: Diagnosis | undefined;
}

interface Progress {
  findings: Map<string, Diagnosis | undefined>;
  ended: Promise<unknown>;
  endedAtMs?: number;
}

/** `doctor`'s checks as they stand. Nothing runs until someone looks, since the model's check costs money. */
export class Checklist {
  readonly #groups: readonly CheckGroup[];
  readonly #redact: (text: string) => string;
  readonly #progress = new Map<CheckGroup, Progress>();

  constructor(groups: readonly CheckGroup[], redact: (text: string) => string) {
    this.#groups = groups;
    this.#redact = redact;
  }

  /** Starts the checks that have not run, and repeats those that are watched and have failed. */
  read(): Check[] {
    return this.#groups.flatMap((group) => {
      const earlier = this.#progress.get(group);
      const { findings } = earlier && !isDue(group, earlier) ? earlier : this.#start(group, earlier);
      return [...findings].map(([name, finding]) => ({ name, finding }));
    });
  }

  /** As `read`, but first gives the quick checks time to end. */
  async readSoon(): Promise<Check[]> {
    this.read();
    const all = Promise.all([...this.#progress.values()].map(({ ended }) => ended));
    await Promise.race([all, sleep(FIRST_WAIT_MS, undefined, { ref: false })]);
    return this.read();
  }

  /** Forgets the checks that have ended, so that they run again. */
  reset(): void {
    for (const [group, { endedAtMs }] of this.#progress) if (endedAtMs) this.#progress.delete(group);
  }

  #start(group: CheckGroup, earlier: Progress | undefined): Progress {
    const checks = startChecks(group, this.#redact);
    // A failure stands until its repeat ends, so that the page does not flicker. The others may now take long.
    const standing = (name: string): Diagnosis | undefined =>
      group.watched?.includes(name) ? earlier?.findings.get(name) : undefined;
    const findings = new Map(checks.map(([name]) => [name, standing(name)]));
    const ending = checks.map(async ([name, finding]) => findings.set(name, await finding));
    const progress: Progress = {
      findings,
      ended: Promise.all(ending).then(() => (progress.endedAtMs = Date.now())),
    };
    this.#progress.set(group, progress);
    return progress;
  }
}

function isDue({ watched = [] }: CheckGroup, { findings, endedAtMs = Infinity }: Progress): boolean {
  return (
    Date.now() - endedAtMs >= REPEAT_MS && watched.some((name) => findings.get(name)?.status === 'failed')
  );
}
