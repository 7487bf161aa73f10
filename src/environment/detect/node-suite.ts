// Whether a Node package has a suite that a sandbox can run, as its test files show.
import { isNamedLikeTests } from '../../git/path-kinds.ts';
import { isAuxiliary, type Folder } from './folder.ts';
import { dependenciesOf } from './node-build.ts';
import { commandsOfScript, scriptsOf } from './node-scripts.ts';

const MOST_READ_TESTS = 20;
const DRIVER = String.raw`(@playwright/test|playwright|puppeteer|cypress|selenium-webdriver|webdriverio)`;
const IMPORTS_DRIVER = new RegExp(String.raw`(from |require\()["']${DRIVER}["'/-]`);
const BROWSER_FOLDER = /(^|\/)(e2e|cypress|playwright|ui-tests)([_-]\w+)?\//;
/** Create React App's own test, which fails as soon as the application replaces its sample page. */
const SCAFFOLD_TEST = /^\s*test\(["']renders learn react link["']/m;
/** Project generators write a `test` script with one of these, whether or not anyone writes a test. */
const GENERATED_RUNNER = /\b((react-scripts|react-app-rewired|craco|vue-cli-service) test|vitest|jest)\b/;

/** Several packages may share tests that lie beside them. */
export function namesSharedTest(folder: Folder, script: string): boolean {
  return script
    .split(/\s/)
    .some((word) => word.startsWith('../') && isNamedLikeTests(word) && folder.has(word));
}

/** @param tests The package's test files. */
export async function lacksSuite(
  folder: Folder,
  manifest: unknown,
  tests: readonly string[],
): Promise<boolean> {
  if (tests.length === 0) {
    const mayBeTest = (file: string): boolean =>
      /(^|[/._-])(test|spec)s?[/._-]/i.test(file) && !isAuxiliary(file);
    const script = commandsOfScript(scriptsOf(manifest), 'test').join('\n');
    return GENERATED_RUNNER.test(script) && !namesSharedTest(folder, script) && !folder.files.some(mayBeTest);
  }
  const hasDriver = dependenciesOf(manifest).some((name) => new RegExp(`^${DRIVER}`).test(name));
  // Where some files are named as tests, the others are their helpers.
  const named = tests.filter((file) => /[._-](test|spec)\.\w+$/.test(file));
  const rest = (named.length > 0 ? named : tests).filter((file) => !(hasDriver && BROWSER_FOLDER.test(file)));
  if (rest.length > MOST_READ_TESTS) return false;
  for (const file of rest) {
    const text = await folder.text(file);
    const isScaffold = SCAFFOLD_TEST.test(text) && text.match(/\b(test|it)\(/g)?.length === 1;
    if (!isScaffold && !IMPORTS_DRIVER.test(text)) return false;
  }
  return true;
}

/** The package's scripts, less a `test` script whose runner is given a configuration file that is not there. */
export function workingScriptsOf(folder: Folder, manifest: unknown): Map<string, string> {
  const scripts = new Map(scriptsOf(manifest));
  const [, file] =
    /^(?:jest|vitest|mocha) [^;|&]*?(?:--config|-c)[= ]([\w./-]+\.\w+)/.exec(scripts.get('test') ?? '') ?? [];
  const mayBeMade = scripts.has('pretest') || /(^|\/)(node_modules|dist|build|lib|out)\//.test(file ?? '');
  if (file && !folder.has(file) && !mayBeMade) scripts.delete('test');
  return scripts;
}
