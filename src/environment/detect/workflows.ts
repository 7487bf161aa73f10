import { calledScript } from './ci/calls.ts';
import { commandsOf } from './ci/commands.ts';
import { containersOf } from './ci/containers.ts';
import type { Command, ResolvedJob, TestJob } from './ci/job.ts';
import { isNamedForDelivery } from './ci/kinds.ts';
import { resolveJobs } from './ci/resolve-job.ts';
import { serverOf } from './ci/servers.ts';
import { expand } from './ci/shell-variables.ts';
import type { Folder } from './folder.ts';
import { at, captures, keysAt, unique } from './manifest.ts';
import { callsTestRunner } from './node-scripts.ts';

const MAX_WORKFLOWS = 12;
/** This workflow prepares the repository for GitHub's own agent, and so has every step but the tests. */
const AGENT_SETUP = /\/copilot-setup-steps\.ya?ml$/;

const TEST_COMMAND = new RegExp(
  '^(\\w+=\\S* )*(' +
    [
      String.raw`((uv|poetry|pdm|pipenv|hatch|bundle|coverage|xvfb-run|npx|uvx|python3?) (\S+ )*)?(py\.?test|unittest|tox|nox|jest|vitest|mocha|ava|rspec|bats|ctest|prove)( |$)`,
      String.raw`(npm|pnpm|yarn|bun|deno|node|go|cargo|make|just|task|rake|bundle|dotnet|mix|swift|meson|hatch|python3?) (\S+ )*(--|[\w:-]*[:-])?((unit|integration)?tests?|nextest)([:/_-]\S*)?( |$)`,
      String.raw`((coverage run|php[\d.]*) (\S+ )*)?(\S*(manage\.py|artisan)|django-admin) test\b`,
      String.raw`((poetry|uv|pipenv|pdm) run|bundle exec) (\S+ )*(\S*manage\.py|django-admin|rails|rake) (\S+ )*(test|spec)\b`,
      String.raw`(php[\d.]* (\S+ )*)?(\S*/)?(phpunit|pest|paratest|rspec|gotestsum)( |$)|composer (run(-script)? )?test`,
      String.raw`(\S*/)?(rails|rake) (\S+ )*(test|spec)(:\S+)?( |$)|(pnpm|yarn) (exec )?(jest|vitest|mocha)( |$)`,
      String.raw`make (-\S+ )*check( |$)`,
      String.raw`(python3?|node|bash|sh) [\w./-]*(?<!la)test[\w./-]*( |$)`,
      String.raw`(\./)?(mvnw?|gradlew?) (\S+ )*(test|check|build|verify|package|install)\b`,
      String.raw`[\w.-]*/[\w./-]*(?<!la)test[\w./-]*( |$)`,
      String.raw`[\w./-]*/unit\.sh( |$)`,
    ].join('|') +
    ')',
);
const TEST_STEP =
  /^((run(ning)?|execute) )?((the|all|unit|integration|django) )*test(s|ing| suite)?( with .*)?$/i;
const NOT_A_TEST = /\b(pip3?|npm|go|cargo|tool) (install|add|get|i)\b/;

/** Packages that Ubuntu's workflows install, but that Debian lacks or that serve only cross-compiling. */
const UNPORTABLE =
  /^(python|linux-|language-pack|qemu|wine|chromium-|firefox|google-|snapd|docker|openjdk|dotnet)|multilib|mingw|-linux-|\d(t64)?$|\d\.\d|-\d/;

export async function readTestJobs(top: Folder): Promise<TestJob[]> {
  const rank = (file: string): number => {
    if (/release|publish|deploy|stale|codeql|label|docs|fuzz|nightly|e2e/i.test(file)) return 2;
    return /test|\bci\b|main|build|check/i.test(file) ? 0 : 1;
  };
  const files = top.files
    .filter((file) => /^\.github\/workflows\/[^/]+\.ya?ml$/.test(file))
    .sort((a, b) => rank(a) - rank(b))
    .filter((file, index) => index < MAX_WORKFLOWS || AGENT_SETUP.test(file));
  const resolved = files.map(async (source) => {
    const workflow = await top.parse(source, 'yaml');
    const places = keysAt(workflow, 'jobs').map((name) => ({
      source,
      workflow,
      job: at(workflow, 'jobs', name),
    }));
    return (await Promise.all(places.map((place) => resolveJobs(top, place)))).flat();
  });
  const all = (await Promise.all(resolved)).flat();
  const jobs = (await Promise.all(all.map((cells) => readJob(top, cells)))).flatMap((job) => job ?? []);
  return jobs.sort((a, b) => Number(b.judgesChanges) - Number(a.judgesChanges));
}

function runsTests(command: string): boolean {
  return TEST_COMMAND.test(command) && !NOT_A_TEST.test(command) && !isNamedForDelivery(command);
}

/** The job as the first cell of its matrix that runs tests. */
async function readJob(top: Folder, cells: ResolvedJob[]): Promise<TestJob | undefined> {
  for (const cell of cells.filter((each) => !testsOtherRepository(each))) {
    const commands = await commandsOf(top, cell);
    const named = commands.flatMap((each) =>
      linesOf(each.text)
        .filter(runsTests)
        .map((line) => ({ ...each, command: expand(line, each) })),
    );
    const known = named.length > 0 ? named : await testsInScripts(top, commands);
    const tests = known.length > 0 ? known : guessTests(cell, commands);
    if (tests.length === 0 && !AGENT_SETUP.test(cell.source)) continue;
    const input = (name: string): string[] =>
      unique(cells.flatMap(({ steps }) => steps.flatMap((step) => step.with[name] ?? [])));
    const packages = aptPackages(commands.filter(({ callers }) => callers.length === 0));
    return { ...cell, commands, tests, packages, input };
  }
  return undefined;
}

/**
 * The runners that package scripts of other names call, such as `ci`. Only the runner counts as the test, since the
 * rest of such a script may do anything.
 */
async function testsInScripts(top: Folder, commands: Command[]): Promise<TestJob['tests']> {
  const tests = commands.map(async (each) => {
    const script = await calledScript(top.open(each.directory), each.text);
    const directory = script?.folder.path || '.';
    return (script?.commands ?? [])
      .filter(callsTestRunner)
      .map((command) => ({ ...each, directory, command }));
  });
  return (await Promise.all(tests)).flat();
}

/** A job with a database may start its tests by a tool that is not known, in the last step that is named for them. */
function guessTests(job: ResolvedJob, commands: Command[]): TestJob['tests'] {
  if (!job.judgesChanges || !containersOf(job, commands).some(({ image }) => serverOf(image))) return [];
  const command = commands.findLast(
    ({ step, text, callers }) =>
      callers.length === 0 && TEST_STEP.test(step) && !NOT_A_TEST.test(text) && !isNamedForDelivery(text),
  );
  return command ? [{ ...command, command: command.text, isGuessed: true }] : [];
}

/** A library may run the tests of a project that depends on it. */
function testsOtherRepository({ steps }: ResolvedJob): boolean {
  const atTop = steps.filter((step) => step.uses.startsWith('actions/checkout@') && !step.with.path);
  return atTop.length > 0 && atTop.every((step) => /^[\w.-]+\/[\w.-]+$/.test(step.with.repository ?? ''));
}

function linesOf(statement: string): string[] {
  return statement.split('\n').map((line) => line.trim().replace(/\s+/g, ' ').slice(0, 1000));
}

export function aptPackages(commands: Command[]): string[] {
  const script = commands.flatMap(({ text }) => linesOf(text)).join('\n');
  if (/add-apt-repository|apt-add-repository|sources\.list/.test(script)) return [];
  const words = captures(script, /^[^#\n]*?\bapt(?:-get)? (?:-\S+ )*install ([^\n;&|#>]*)/gm)
    .filter((list) => !list.includes('${{'))
    .flatMap((list) => list.split(' '));
  return unique(words.filter((name) => /^[a-z][a-z0-9+.-]+$/.test(name) && !UNPORTABLE.test(name)));
}
