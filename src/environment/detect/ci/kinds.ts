// Says what a command of CI is for. Only the kinds that are known to prepare for tests are ever run.
import { shellWords } from '../../../base/shell.ts';
import type { Folder } from '../folder.ts';
import { captures } from '../manifest.ts';
import { commandsOfScript, scriptsOf } from '../node-scripts.ts';
import { PYTHON_RUNNER, type Command } from './commands.ts';
import { partsOf } from './statements.ts';

/** A statement of several commands has the kind, of theirs, that comes first here. */
const PRECEDENCE = [
  'other',
  'install',
  'database',
  'bundle',
  'compile',
  'generate',
  'script',
  'file',
  'idle',
] as const;
export type Kind = (typeof PRECEDENCE)[number];

const WRAPPER = new RegExp(
  String.raw`^(\w+=\S* +|cross-env |bundle exec |(npx|bunx|pnpx) (-\S+ )*|(pnpm|yarn|npm) (exec|dlx) (-- )?|(dotenv|env-cmd) (-\w \S+ )*(-- )?|python3? -m )`,
);
const SCRIPT_CALL =
  /^(?:npm|pnpm|yarn|bun) (?:(?:--prefix|--cwd|--dir|-C)[ =](\S+) )?(?:-s |--silent )?(?:run(?:-script)? )?([\w:.-]+)(?:.* --prefix[ =](\S+))?/;

/** `migrate deploy` applies migrations, and `--release` picks a compiler's profile. */
const DELIVERS = /(?<!migrat\w*[ :_-]|(db|prisma)[:-]|--)\b(deploy|publish|release|upload)/i;
const CHECKS_OR_REWRITES =
  /(?<!--)\b(lint|fmt|format|makemigrations|makemessages)\b|--(check|fix|write|watch)\b/;

const CHANGES_SOURCE_OR_WORLD =
  /^(gofmt|gofumpt|goimports|clang-format|prettier|black|isort|rustfmt|scp|ssh|kubectl|twine)\b|^\S+ (fmt|format|push|commit|publish|deploy)\b|^(sed|perl) (\S+ )*-\w*i|^go (generate|mod tidy)| --(fix|write)\b/;

const PATTERNS: [Kind, RegExp][] = [
  ['idle', /^(echo|printf|cat|true|:|set|sleep|ls|pwd|\[\[?|test|exit)( |$)/],
  [
    'install',
    /^(uv )?pip3? install |^(go|cargo) install |^uv sync\b|^poetry install\b|^(npm (ci|install|i)|(pnpm|yarn|bun) install|pnpm i)\b|^yarn( --|$)/,
  ],
  ['database', /^(psql|createdb|createuser|pg_restore|mysql|mariadb|mysqladmin(?!.* ping)) /],
  ['database', /^prisma (migrate (deploy|dev|reset)|db (push|seed|execute))\b|^drizzle-kit (push|migrate)/],
  [
    'database',
    /^(knex|sequelize|sequelize-cli|mikro-orm|node-pg-migrate|db-migrate|migrate-mongo) (?!.*(make|generate))/,
  ],
  ['database', /\btypeorm\S* .*(migration:run|schema:sync)|^node ace (migration:(run|fresh)|db:seed)/],
  ['database', /^(alembic|aerich) .*upgrade|^flask .*\b(db upgrade|(init|create)[-_]db)/],
  ['database', /^((python3? )?\S*manage\.py|django(-admin)?) (migrate|loaddata|createcachetable)\b/],
  ['database', /^(\S*bin\/)?(rails|rake) .*\b(db|parallel):|^mix ecto\./],
  [
    'database',
    /^php (artisan (migrate|db:seed)|\S*bin\/console .*\bdoctrine:(database|migrations:migrate|schema:(create|update)|fixtures))/,
  ],
  ['database', /^(migrate|goose|dbmate|sql-migrate) (.* )?up\b|^(sqlx|diesel) (database|migrat)/],
  ['bundle', /^(next|nuxt|nuxi|ng|react-scripts|astro|gatsby|remix) build\b/],
  [
    'compile',
    /^(tsc|tsup|rollup|webpack|esbuild|babel|swc|unbuild|vue-tsc|tailwindcss|sass|rimraf|mix)( |$)|^(vite|nest|parcel|vue-cli-service) build\b/,
  ],
  ['generate', /^prisma generate\b|^(nuxt|nuxi) prepare|^svelte-kit sync|^pybabel compile/],
  ['generate', /^((python3? )?\S*manage\.py|django(-admin)?) (collectstatic|compile\w+|compress)\b/],
  [
    'generate',
    /^(\S*bin\/)?(rails|rake) (assets:precompile|\w+:(build|compile))|^php artisan (key:generate|passport:keys|jwt:secret|storage:link)/,
  ],
  [
    'script',
    /^(python3?|node|tsx|ts-node|ruby|php) (-\S+ )*(?!\S*(manage|setup)\.py)\S+\.(py|[cm]?[jt]s|rb|php)( |$)|^go run \.\S*|^go build (.* )?-o |^\.\/[\w/-]+ (db )?migrate\b/,
  ],
  ['file', /^(cp|ln|mkdir|touch|tee|sed -i\S*) |^php -r .*\bcopy\(/],
];

/** The program and its arguments, without what merely starts it. */
export function withoutWrappers(command: string): string {
  const inner = command
    .replace(PYTHON_RUNNER, '')
    .replace(WRAPPER, '')
    .replace(/^(\.\/)?node_modules\/\.bin\//, '');
  return inner === command ? command : withoutWrappers(inner);
}

/** The package script that a command calls, if it does, with the commands that the script comes to. */
export async function calledScript(
  folder: Folder,
  command: string,
): Promise<{ name: string; folder: Folder; commands: string[] } | undefined> {
  const [, before, name = '', after] = SCRIPT_CALL.exec(command) ?? [];
  const home = folder.open(before ?? after ?? '.');
  const scripts = scriptsOf(await home.parse('package.json', 'json'));
  if (name === 'install' || !scripts.has(name)) return undefined;
  const commands = commandsOfScript(scripts, name).map((text) => {
    // A script that is called with arguments is not written out for us.
    const [, inner = '', args = ''] =
      /^(?:npm run|pnpm run|pnpm|yarn run|yarn) ([\w:-]+)(?: --)?( .*)$/.exec(withoutWrappers(text)) ?? [];
    return scripts.has(inner) ? `${scripts.get(inner)}${args}` : text;
  });
  return { name, folder: home, commands };
}

export async function kindOf(top: Folder, { text, directory, step }: Command): Promise<Kind> {
  const staysRunning = /(?<!&)&$|^(while|until) /.test(text);
  if (staysRunning || DELIVERS.test(step.replace(/.*migrat.*/i, ''))) return 'other';
  const folder = top.open(directory);
  const kinds = partsOf(text).map(async (part) => {
    const script = await calledScript(folder, withoutWrappers(part));
    if (!script)
      return kindOfProgram(folder, withoutWrappers(part).replace(/^(pnpm|yarn) (?=prisma|knex|tsc)/, ''));
    if (DELIVERS.test(script.name)) return 'other';
    const inner = script.commands.flatMap(partsOf).map((each) => {
      // A build clears its own output first.
      return /^rm -\w+ (\.\/)?(dist|build|lib|out)\b/.test(each)
        ? 'idle'
        : kindOfProgram(script.folder, withoutWrappers(each));
    });
    return strongest(inner);
  });
  return strongest(await Promise.all(kinds));
}

/** Whether the command delivers something, or may change the source. */
export function deliversOrRewrites(command: string): boolean {
  return partsOf(command).some((part) => CHANGES_SOURCE_OR_WORLD.test(withoutWrappers(part)));
}

function strongest(kinds: Kind[]): Kind {
  return PRECEDENCE.find((kind) => kinds.includes(kind)) ?? 'idle';
}

function kindOfProgram(folder: Folder, command: string): Kind {
  const kind = PATTERNS.find(([, pattern]) => pattern.test(command))?.[0] ?? 'other';
  const unquoted = command.replace(/"(?:\\.|[^"\\])*"|'[^']*'/g, (quoted) =>
    /^.[\w./$-]+.$/.test(quoted) ? quoted.slice(1, -1) : 'TEXT',
  );
  const redirected = captures(unquoted, />+ *([^\s&>]+)/g).filter((file) => !file.startsWith('/dev/'));
  const written = [...redirected, ...(kind === 'file' ? filesWrittenBy(folder, command) : [])];
  if (written.some((file) => folder.has(file) || /^\/(?!tmp\/)|^~|\$/.test(file))) return 'other';
  if (kind === 'idle') return written.length > 0 ? 'file' : 'idle';
  if (kind === 'file' || kind === 'install') return kind;
  if (DELIVERS.test(unquoted) || CHECKS_OR_REWRITES.test(unquoted)) return 'other';
  // The project's own binary may have been built by a step that is left out, so it must not fail the build.
  if (/^(\.\/|go build )/.test(command) && kind === 'script') return kind;
  return kind === 'script' && /migrat|seed|(init|create|setup)[-_]?(db|data)|initial_data/i.test(command)
    ? 'database'
    : kind;
}

function filesWrittenBy(folder: Folder, command: string): string[] {
  const [program, ...args] = shellWords(command).filter((word) => !word.startsWith('-'));
  if (program === 'php') return [];
  if (program === 'sed') return args.slice(1).flatMap((file) => (file.includes('*') ? '$' : file));
  if (program !== 'cp' && program !== 'ln') return args;
  const target = args.pop() ?? '';
  const intoFolder = args.map((source) => `${target}/${source.split('/').at(-1)}`);
  return [target, ...intoFolder.filter((file) => folder.has(file))];
}
