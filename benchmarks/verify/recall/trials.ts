// Finds out by real runs whether some test files catch a regression.
import type { Environment } from '../../../src/environment/environment.ts';
import { Outcomes } from '../../../src/verify/suites/outcomes.ts';
import { runInWorkspace } from '../../../src/verify/suites/suite-run.ts';
import type { Workspace } from '../../../src/worktree/workspace.ts';
import type { Regression } from './regressions.ts';

/** A run counts as hanging at this many times its usual length, and a minute more. */
const HANG_FACTOR = 5;

/** What is known of the test files under one regression. */
export interface Findings {
  /** Those with a test that fails with the regression and not without it. */
  catching: string[];
  /** Those that ran to their end and notice nothing. */
  blind: string[];
}

/** One sandbox serves all runs, since a new one would compile the whole project again. */
export class Trials {
  readonly #environment: Environment;
  readonly #workspace: Workspace;
  readonly #seconds: ReadonlyMap<string, number>;
  readonly #signal: AbortSignal;
  /** Python keeps a compiled file whose source has the same size and second. */
  #modifiedAt = 1_000_000_000;

  constructor(
    environment: Environment,
    workspace: Workspace,
    seconds: ReadonlyMap<string, number>,
    signal: AbortSignal,
  ) {
    this.#environment = environment;
    this.#workspace = workspace;
    this.#seconds = seconds;
    this.#signal = signal;
  }

  secondsOf(files: readonly string[]): number {
    return files.reduce((sum, file) => sum + (this.#seconds.get(file) ?? 0), 0);
  }

  /** Runs the files in order, in growing batches, until one catches the regression or the time is used. */
  async seek(
    regression: Regression,
    files: readonly string[],
    findings: Findings,
    mostSeconds = Infinity,
  ): Promise<void> {
    if (files.some((file) => findings.catching.includes(file))) return;
    let spent = this.secondsOf(files.filter((file) => findings.blind.includes(file)));
    const waiting = files.filter((file) => !findings.blind.includes(file));
    for (let seconds = 2; waiting.length > 0 && spent < mostSeconds; seconds *= 3) {
      const batch = waiting.splice(0, 1);
      while (waiting[0] && this.secondsOf([...batch, waiting[0]]) <= Math.min(seconds, mostSeconds - spent))
        batch.push(...waiting.splice(0, 1));
      spent += this.secondsOf(batch);
      if (await this.#judge(regression, batch, findings)) return;
    }
  }

  /** Whether one of the files catches the regression. */
  async #judge(regression: Regression, files: readonly string[], findings: Findings): Promise<boolean> {
    const after = await this.#runWith(regression, files);
    const failing = files.filter((path) => after.failures.some(({ file }) => file === path));
    const isExplained = after.ranToEnd && after.failures.every(({ file }) => file && files.includes(file));
    if (!isExplained && files.length > 1) {
      for (const file of files) if (await this.#judge(regression, [file], findings)) return true;
      return false;
    }
    const suspects = isExplained ? failing : [...files];
    findings.blind.push(...files.filter((file) => !suspects.includes(file)));
    for (const file of suspects.sort((a, b) => this.secondsOf([a]) - this.secondsOf([b]))) {
      const before = await this.#run([file]);
      if (!before.ranToEnd)
        throw new Error(`${file} does not finish without any regression:\n${before.run.output}`);
      const isNew = after.failures.some(
        (failure) =>
          (!isExplained || failure.file === file) &&
          !before.failures.some(({ name }) => name === failure.name),
      );
      if (isNew || !after.ranToEnd) {
        findings.catching.push(file);
        return true;
      }
      findings.blind.push(file);
    }
    return false;
  }

  async #runWith({ files: changed }: Regression, files: readonly string[]): Promise<Outcomes> {
    const { repository, trustedTree } = this.#environment;
    for (const [path, text] of changed) await this.#write(path, Buffer.from(text));
    const outcomes = await this.#run(files);
    for (const path of changed.keys()) await this.#write(path, await repository.readFile(trustedTree, path));
    return outcomes;
  }

  async #write(path: string, input: Buffer | undefined): Promise<void> {
    this.#modifiedAt += 1;
    await this.#script('cat >"$1" && touch -d "@$2" "$1"', [path, String(this.#modifiedAt)], input);
  }

  async #run(files: readonly string[]): Promise<Outcomes> {
    await this.#script('rm -rf "$1/reporters"', [this.#workspace.sandbox.paths.harness]);
    const command = this.#environment.recipe.commands.test ?? '';
    const timeoutMs = Math.ceil(60 + HANG_FACTOR * this.secondsOf(files)) * 1000;
    return new Outcomes(
      await runInWorkspace(this.#workspace, { command, files, timeoutMs, signal: this.#signal }),
    );
  }

  async #script(script: string, args: string[], input?: Buffer): Promise<void> {
    const options = { args, input, timeoutMs: 60_000, maxBytes: 1024, signal: this.#signal };
    const { exitCode, stderr } = await this.#workspace.sandbox.script(script, options);
    if (exitCode !== 0) throw new Error(`\`${script}\` failed in the sandbox: ${stderr}`);
  }
}
