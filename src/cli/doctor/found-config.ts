// A recipe as the text of a commented configuration file that loads to the same recipe.
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import { ConfigError } from '../../base/errors.ts';
import type { Redactor } from '../../base/redact.ts';
import { oneLine, paragraphs } from '../../base/text.ts';
import { defaultRepoConfig, parseRepoConfig, type RepoConfig } from '../../config/repo-config.ts';
import { COMMAND_NAMES, servicesOf, type Project, type Recipe } from '../../environment/recipe.ts';

const PURPOSES: Record<string, string> = {
  image: 'The image, which needs bash and git.',
  packages: 'Debian packages added to the image.',
  directory: 'The folder in which the commands run.',
  setup: 'Installs dependencies. While it is set, no model is asked to repair the setup.',
  build: 'Runs before every run of the tests.',
  test: 'Runs the tests.',
  format: 'Formats the code.',
  lint: 'Lints the code.',
  typecheck: 'Checks types.',
  projects:
    'Folders with commands of their own. While they are listed, no model is asked to repair the setup.',
  env: 'Variables for every command. The model can read them, so put no secret here.',
  services: 'Containers on localhost, started anew for each sandbox.',
};

/**
 * Setting a key can change what is detected for the others: with `setup`, for example, no toolchain may be chosen.
 * So these sets of keys are left to detection in turn, until the file gives the same recipe. `*.` means each project.
 */
const LEFT_TO_DETECTION = [
  [],
  ['setup', '*.setup'],
  ['setup', '*.setup', '*.env'],
  [...COMMAND_NAMES.map((name) => `*.${name}`), '*.env'],
  ['setup', 'services', '*.setup', '*.env'],
  ['projects', 'directory', 'services', ...COMMAND_NAMES],
];

/** The login of a service on localhost belongs to a container that is thrown away. */
const LOCAL_LOGIN = /:\/\/[^\s/@]*@(?=(localhost|127\.0\.0\.1|[\w-]+)([:/\s"]|$))/g;

export interface Findings {
  recipe: Recipe;
  config: RepoConfig;
  /** The operator's variables. They are in the recipe, but are not the repository's to keep. */
  operatorEnv?: Record<string, string>;
  /** Which of the recipe's optional packages its image has, where that is known. */
  installedPackages?: string[];
  /** How the check went, in one sentence. */
  result: string;
  redactor: Redactor;
  detect: (config: RepoConfig) => Promise<Recipe>;
}

export interface FoundConfig {
  text: string;
  /** The keys whose values were left out, because they look like secrets. */
  withheld: string[];
  /** The parts of the recipe that come out otherwise when the file is loaded. */
  differences: string[];
}

type Keys = Record<string, unknown>;

export async function writeUpConfig(checked: Findings): Promise<FoundConfig> {
  const { config, operatorEnv, redactor } = checked;
  const recipe = withPackagesSettled(checked.recipe, checked);
  const findings = { ...checked, recipe };
  const detect = async (loaded: RepoConfig) => withPackagesSettled(await checked.detect(loaded), checked);
  const withheld: string[] = [];
  const found = withoutSecrets(keysOf(findings), '', (path, text) => {
    const isSecret = holdsSecret(text, redactor);
    if (isSecret) withheld.push(path);
    return isSecret;
  });
  const wanted = essenceOf(recipe, config, operatorEnv);

  let best: FoundConfig | undefined;
  for (const detected of LEFT_TO_DETECTION) {
    const keys = structuredClone(found);
    const load = async () => {
      const text = render(keys, detected, withheld, findings);
      const loaded = parseRepoConfig(text, 'The file that --init made');
      return { text, recipe: await detect(loaded), loaded };
    };
    // The file may not allow a project's name. The last set leaves all projects out, so it always loads.
    const first = await load().catch((error: unknown) => {
      if (error instanceof ConfigError && !detected.includes('projects')) return undefined;
      throw error;
    });
    if (!first) continue;
    switchOffExtras(keys, first.recipe, recipe);
    const { text, recipe: given, loaded } = await load();
    const essence = essenceOf(given, loaded, operatorEnv);
    const differences = Object.keys(wanted).filter((key) => !isDeepStrictEqual(wanted[key], essence[key]));
    if (!best || differences.length < best.differences.length) best = { text, withheld, differences };
    if (differences.length === 0) break;
  }
  return best!;
}

/** Optional packages come from CI, which is not read once the file has services or commands. So the file names them. */
function withPackagesSettled(recipe: Recipe, { installedPackages, recipe: checked }: Findings): Recipe {
  if (!installedPackages) return recipe;
  const { optionalPackages = [], packages = [], ...image } = recipe.image;
  const isLeftOut = (name: string) =>
    checked.image.optionalPackages?.includes(name) && !installedPackages.includes(name);
  const all = [...new Set([...packages, ...optionalPackages.filter((name) => !isLeftOut(name))])];
  return { ...recipe, image: all.length > 0 ? { ...image, packages: all } : image };
}

/** Switches off each command or need that the wanted recipe lacks, and that detection brought back. */
function switchOffExtras(keys: Keys, given: Recipe, wanted: Recipe): void {
  const switchOff = (target: Keys, has: Recipe['commands'], wants: Recipe['commands']): void => {
    for (const name of COMMAND_NAMES) if (has[name] && !wants[name]) target[name] = '';
  };
  if (!wanted.projects) switchOff(keys, given.commands, wanted.commands);
  for (const { name, commands, needs } of wanted.projects ?? []) {
    const project = given.projects?.find((each) => each.name === name);
    const target = (keys.projects as Record<string, Keys>)[name];
    if (!project || !target) continue;
    switchOff(target, project.commands, commands);
    if (project.needs.length > needs.length) target.needs = needs;
  }
}

/** What decides how a recipe behaves, under the names of the file's keys. */
function essenceOf(recipe: Recipe, config: RepoConfig, operatorEnv: Findings['operatorEnv']): Keys {
  const essence = {
    image: recipe.image,
    directory: recipe.directory,
    env: { ...operatorEnv, ...recipe.env },
    services: servicesOf(recipe, config),
    projects: recipe.projects?.map((project) => [project.name, keysOfProject(project)]),
    ...Object.fromEntries(COMMAND_NAMES.map((name) => [name, recipe.commands[name]?.trim() || undefined])),
  };
  // Through JSON, a field that is undefined equals one that is absent.
  return Object.fromEntries(
    Object.entries(essence).map(([key, value]) => [key, JSON.parse(JSON.stringify(value ?? null))]),
  );
}

function keysOf({ recipe, config, operatorEnv = {} }: Findings): Keys {
  const { image, directory, commands, projects } = recipe;
  const defaults: Keys = defaultRepoConfig();
  const otherSettings = Object.entries(config).filter(
    ([key, value]) => !(key in PURPOSES) && !isDeepStrictEqual(value, defaults[key]),
  );
  const env = Object.entries(recipe.env).filter(([name, value]) => operatorEnv[name] !== value);
  const services = Object.entries(servicesOf(recipe, config));
  return withoutEmpty({
    image: image.named,
    packages: image.packages,
    directory,
    ...(projects
      ? { projects: Object.fromEntries(projects.map((project) => [project.name, keysOfProject(project)])) }
      : Object.fromEntries(COMMAND_NAMES.map((name) => [name, commands[name]]))),
    env: Object.fromEntries(env),
    services: Object.fromEntries(services.map(([name, service]) => [name, withoutEmpty(service)])),
    ...Object.fromEntries(otherSettings),
  });
}

function keysOfProject({ directory, commands, env, needs }: Project): Keys {
  return withoutEmpty({ directory: directory || '.', ...commands, env, needs });
}

function withoutEmpty(keys: Keys): Keys {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || value === '' || (value instanceof Object && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(keys).filter(([, value]) => !isEmpty(value)));
}

function holdsSecret(text: string, redactor: Redactor): boolean {
  const withoutLocalLogins = text.replace(LOCAL_LOGIN, '://');
  return redactor.tokens(text) !== text || redactor.text(withoutLocalLogins) !== withoutLocalLogins;
}

function withoutSecrets(keys: Keys, prefix: string, isSecret: (path: string, text: string) => boolean): Keys {
  const kept: Keys = {};
  for (const [key, value] of Object.entries(keys)) {
    const path = prefix + key;
    if (value instanceof Object && !Array.isArray(value))
      kept[key] = withoutSecrets(value as Keys, `${path}.`, isSecret);
    else if (!isSecret(path, String(value))) kept[key] = value;
  }
  return kept;
}

function render(keys: Keys, detected: string[], withheld: string[], findings: Findings): string {
  const { recipe, result, redactor } = findings;
  const { image } = recipe;
  const sources: Record<string, string | undefined> = recipe.sources;
  const note = (text: string): string => `# ${oneLine(redactor.text(text), 400)}`;
  const from = (key: string): string => (sources[key] ? ` From: ${sources[key]}.` : '');

  const sections = Object.entries(keys).map(([key, value]) => {
    const purpose = key in PURPOSES ? `${note(PURPOSES[key] + from(key))}\n` : '';
    const isEachProject = key === 'projects' && !detected.includes(key);
    return (
      purpose +
      (isEachProject
        ? renderProjects(value as Record<string, Keys>, detected)
        : renderKey(key, value, detected.includes(key)))
    );
  });
  const text = paragraphs(
    [
      '# How Fixwright builds and tests this repository, as `fixwright doctor --init` found it.',
      '# A key that you delete is detected again. Commit this file to the default branch.',
      note(result),
    ].join('\n'),
    !image.named && note(`The image is left to detection, which chose ${image.base ?? 'the default'}.`),
    image.optionalPackages &&
      note(`These packages are detected, and added if they exist: ${image.optionalPackages.join(' ')}`),
    ...sections,
    withheld.length > 0 && note(`Left out, as they look like secrets: ${withheld.join(', ')}`),
  );
  return `${text}\n`;
}

function renderProjects(projects: Record<string, Keys>, detected: string[]): string {
  const indented = (text: string): string => text.replace(/^(?=.)/gm, '  ');
  const entries = Object.entries(projects).map(([name, keys]) => {
    const lines = Object.entries(keys).map(([key, value]) =>
      renderKey(key, value, detected.includes(`*.${key}`)),
    );
    return `${stringify(name).trimEnd()}:\n${indented(lines.join('\n'))}`;
  });
  return `projects:\n${indented(entries.join('\n'))}`;
}

function renderKey(key: string, value: unknown, isDetected: boolean): string {
  const yaml = stringify({ [key]: value }, { lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();
  if (!isDetected) return yaml;
  return `# Left to detection, because setting it would change the rest:\n${yaml.replace(/^/gm, '# ')}`;
}
