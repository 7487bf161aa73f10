import { existsSync } from 'node:fs';
import { copyFile, realpath, rm, stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { ConfigError } from '../base/errors.ts';
import { makeTempDirectory } from '../base/leftovers.ts';
import { bareRepository, initBareRepository, objectFormatOf } from './bare-repository.ts';
import { fieldsOf, linesOf, runGit, runUserGit, textOf } from './git-process.ts';
import { type GitOptions, type GitResult, type Patch, PatchError, type Repository } from './repository.ts';

export interface LocalRepository {
  repository: Repository;
  /** The top of the work tree, or the repository itself when it is bare. */
  top: string;
  hasWorkTree: boolean;
  head: string;
  /** Undefined when `HEAD` is detached. */
  branch: string | undefined;
  /** The work tree has changes or new files that `head` lacks. */
  dirty: boolean;
  /** Throws `ConfigError` for a partial clone that lacks files of `head`. */
  requireFiles(): Promise<void>;
  /** Applies the whole patch or nothing, and leaves the index alone. Throws `PatchError`. */
  applyToWorkTree(patch: Patch): Promise<void>;
  close(): Promise<void>;
}

/** Borrows the user's objects in a scratch repository, so that nothing is ever written to theirs. */
export async function openLocalRepository(directory: string): Promise<LocalRepository> {
  const { top, commonDirectory, hasWorkTree } = await findRepository(resolve(directory));
  const [headResult, branchResult, status] = await Promise.all([
    runUserGit(top, ['rev-parse', '--quiet', '--verify', 'HEAD^{commit}'], { allowExit: [1] }),
    runUserGit(top, ['symbolic-ref', '--quiet', 'HEAD'], { allowExit: [1] }),
    hasWorkTree
      ? runUnfiltered(top, ['status', '--porcelain', '--untracked-files=normal', '--no-renames'])
      : undefined,
  ]);
  const head = textOf(headResult);
  if (!head) throw new ConfigError(`${top} has no commits. Commit the project's files first.`);

  const scratch = await makeTempDirectory('repository');
  const close = () => rm(scratch, { recursive: true, force: true });
  try {
    await borrow({ scratch, top, commonDirectory, head });
  } catch (error) {
    await close();
    throw error;
  }
  const repository = bareRepository(scratch, `local:${commonDirectory}`);
  return {
    repository,
    top,
    hasWorkTree,
    head,
    branch: textOf(branchResult).replace(/^refs\/heads\//, '') || undefined,
    dirty: Boolean(status?.stdout.length),
    requireFiles: () => requireFiles(repository, top, head),
    async applyToWorkTree(patch) {
      if (!hasWorkTree)
        throw new PatchError(`${top} is a bare repository. Apply the patch in a clone of it.`);
      if (patch.text !== '') await applyToFiles(scratch, top, patch);
    },
    close,
  };
}

async function findRepository(directory: string) {
  if (!(await stat(directory).catch(() => undefined))?.isDirectory()) {
    throw new ConfigError(`${directory} is not a directory. Give the path of a git repository.`);
  }
  const found = await runUserGit(directory, ['rev-parse', '--is-inside-work-tree', '--git-common-dir'], {
    allowExit: [128],
  });
  if (found.exitCode !== 0) {
    throw new ConfigError(
      found.stderr.includes('not a git repository')
        ? `${directory} is not in a git repository. Give the path of one, or run \`git init\` there and commit.`
        : `Git cannot open ${directory}: ${found.stderr.trim()}`,
    );
  }
  const [inside, common = ''] = linesOf(found);
  const commonDirectory = await realpath(resolve(await realpath(directory), common));
  const hasWorkTree = inside === 'true';
  const top = hasWorkTree
    ? textOf(await runUserGit(directory, ['rev-parse', '--show-toplevel']))
    : commonDirectory;
  return { top, commonDirectory, hasWorkTree };
}

async function borrow(source: { scratch: string; top: string; commonDirectory: string; head: string }) {
  const { scratch, top, commonDirectory, head } = source;
  const format = '--format=%(objectname) %(refname)';
  const refs = await runUserGit(top, ['for-each-ref', format, 'refs/heads', 'refs/remotes', 'refs/tags']);
  await initBareRepository(scratch, objectFormatOf(head));
  await writeFile(join(scratch, 'objects/info/alternates'), `${join(commonDirectory, 'objects')}\n`);
  await writeFile(join(scratch, 'packed-refs'), refs.stdout);
  await writeFile(join(scratch, 'HEAD'), `${head}\n`);
  const shallow = join(commonDirectory, 'shallow');
  if (existsSync(shallow)) await copyFile(shallow, join(scratch, 'shallow'));
}

/** Fetching is left to the user, since it needs their credentials and writes to their repository. */
async function requireFiles(repository: Repository, top: string, head: string): Promise<void> {
  const listing = ['rev-list', '--objects', '--no-walk', '--quiet', '--missing=print', head];
  if (linesOf(await repository.git(listing)).length === 0) return;
  const emptyTree = textOf(await repository.git(['hash-object', '-t', 'tree', '--stdin'], { input: '' }));
  throw new ConfigError(
    `${top} is a partial clone that lacks some of the files of HEAD. Run \`git diff --shortstat ${emptyTree} HEAD\` there, which fetches them, or use a full clone.`,
  );
}

/** The user's git without its filters, which are programs that a repository's `.gitattributes` can call by name. */
async function runUnfiltered(top: string, args: readonly string[], options?: GitOptions): Promise<GitResult> {
  const listing = ['config', '-z', '--name-only', '--get-regexp', '^filter\\.'];
  const settings = fieldsOf((await runUserGit(top, listing, { allowExit: [1] })).stdout);
  return runUserGit(top, [...settings.flatMap((name) => ['-c', `${name}=`]), ...args], options);
}

/** Whether `.gitattributes` makes git convert any of the patch's files on checkout. */
async function isConverted(top: string, { changes }: Patch): Promise<boolean> {
  const args = ['check-attr', '-z', '--stdin', 'eol', 'ident', 'working-tree-encoding'];
  const input = changes.map(({ path }) => `${path}\0`).join('');
  const values = fieldsOf((await runUserGit(top, args, { input })).stdout).filter((_, at) => at % 3 === 2);
  return values.some((value) => !['unspecified', 'unset', 'lf'].includes(value));
}

async function applyToFiles(scratch: string, top: string, patch: Patch): Promise<void> {
  const args = ['apply', '--whitespace=nowarn', '--no-ignore-whitespace'];
  const options = { input: patch.text, allowExit: [1, 128] };
  const env = { GIT_DIR: scratch, GIT_WORK_TREE: top };
  const exact = () => runGit(args, { ...options, cwd: top, env });
  // Files that were converted on checkout, to CRLF for example, match only under the user's own settings.
  const converting = () => runUnfiltered(top, args, options);
  const [likelier, other] = (await isConverted(top, patch)) ? [converting, exact] : [exact, converting];
  const { exitCode, stderr } = await likelier();
  if (exitCode === 0 || (await other()).exitCode === 0) return;
  throw new PatchError(
    `The patch does not apply to the files in ${top}, so none was changed. Commit or stash your changes and try again. ${stderr.trim()}`,
  );
}
