import { SIZE_LIMITS } from '../config/size-limits.ts';
import type { Checkpoint } from './environment.ts';
import { runInCheckout } from './harness-git.ts';
import { unsafePathReason } from './patch-policy.ts';
import { type FileChange, foldersAbove, STAGE, stagingInput, type WorkTree } from './work-tree.ts';

/** A folder with more new files than this was unpacked or generated, and would swamp the log. */
const MAX_NEW_FILES_IN_FOLDER = 1000;

/** Prints the new mark and tree; then, if the tree is new, a line with its id and a pack of what it adds. */
const SAVE = `${STAGE}
stage
tree=$(git write-tree)
mark "$tree" -p "$1"
echo "$marked $tree"
[ "$tree" != "$2" ] || exit 0
echo "$tree"
printf '%s\\n^%s\\n' "$marked" "$1" | git pack-objects --quiet --revs --thin --stdout
`;

const RESTORE = `
git read-tree --reset -u "$1"
mark "$1"
echo "$marked"
`;

/** A delta is a tree id and a thin git pack, in base64: compressed, exact, and small even for deletions. */
export class Checkpoints {
  readonly #workTree: WorkTree;
  #last: { mark: string; tree: string };
  /** The index may hold changes that no checkpoint has been returned for. */
  #indexIsAhead = false;

  constructor(workTree: WorkTree, mark: string) {
    this.#workTree = workTree;
    this.#last = { mark, tree: workTree.start.tree };
  }

  async take(signal?: AbortSignal): Promise<Checkpoint | undefined> {
    const changes = await this.#worthKeeping(await this.#workTree.listRecentChanges(signal), signal);
    if (changes.length === 0 && !this.#indexIsAhead) return undefined;

    this.#indexIsAhead = true;
    const args = [this.#last.mark, this.#last.tree];
    const input = stagingInput(changes);
    const { stdout, overflowed } = await runInCheckout(this.#workTree.sandbox, SAVE, { args, input, signal });
    if (overflowed) return undefined;
    const [header, delta] = splitFirstLine(stdout);
    const [mark = '', tree = ''] = header.split(' ');
    this.#last = { mark, tree };
    this.#indexIsAhead = false;
    return delta.length > 0 ? { delta: delta.toString('base64') } : undefined;
  }

  /** Brings the index up to date for the next checkpoint, and returns the changes that stay out of it. */
  async stage(signal?: AbortSignal): Promise<FileChange[]> {
    const listed = await this.#workTree.listRecentChanges(signal);
    const changes = await this.#worthKeeping(listed, signal);
    if (changes.length === 0) return listed;
    this.#indexIsAhead = true;
    await runInCheckout(this.#workTree.sandbox, `${STAGE}stage`, { input: stagingInput(changes), signal });
    const staged = new Set(changes.map(({ path }) => path));
    return listed.filter(({ path }) => !staged.has(path));
  }

  async restore(checkpoints: readonly Checkpoint[], signal?: AbortSignal): Promise<void> {
    const { sandbox } = this.#workTree;
    let tree: string | undefined;
    try {
      for (const { delta } of checkpoints) {
        const [id, input] = splitFirstLine(Buffer.from(delta, 'base64'));
        if (!/^[0-9a-f]{40,64}$/.test(id)) throw new Error('One of them is damaged.');
        await runInCheckout(sandbox, 'git unpack-objects -q', { input, signal });
        tree = id;
      }
      if (tree === undefined) return;
      const { stdout } = await runInCheckout(sandbox, RESTORE, { args: [tree], signal });
      this.#last = { mark: stdout.toString().trim(), tree };
    } catch (cause) {
      signal?.throwIfAborted();
      // Not a lost sandbox: another one would fail in the same way.
      throw new Error('The checkpoints could not be restored on this tree.', { cause });
    }
  }

  /** Leaves out what no patch could hold anyway, so that a checkpoint is always small and quick. */
  async #worthKeeping(listed: readonly FileChange[], signal: AbortSignal | undefined): Promise<FileChange[]> {
    const storable = listed.filter(({ path, byBuild }) => !byBuild && !unsafePathReason(path));
    const changes = await this.#workTree.withSizes(this.#withoutCrowds(storable), signal);
    const fitting = (maxBytes: number) =>
      changes.filter(({ sizeBytes }) => typeof sizeBytes === 'number' && sizeBytes <= maxBytes);
    const files = fitting(SIZE_LIMITS.fileBytes);
    const totalBytes = files.reduce((sum, { sizeBytes }) => sum + Number(sizeBytes), 0);
    return totalBytes <= SIZE_LIMITS.patchBytes ? files : fitting(SIZE_LIMITS.patchBytes / files.length);
  }

  #withoutCrowds(changes: readonly FileChange[]): FileChange[] {
    const groups = new Map<string, FileChange[]>();
    for (const change of changes.filter(({ kind }) => kind === 'new')) {
      const folders = foldersAbove(change.path);
      const outermostNew = folders.find((folder) => !this.#workTree.start.folders.has(folder.slice(0, -1)));
      const key = outermostNew ?? folders.at(-1) ?? '';
      const group = groups.get(key) ?? [];
      group.push(change);
      groups.set(key, group);
    }
    const uncrowded = [...groups.values()].filter((group) => group.length <= MAX_NEW_FILES_IN_FOLDER);
    return [...changes.filter(({ kind }) => kind !== 'new'), ...uncrowded.flat()];
  }
}

export function splitFirstLine(bytes: Buffer): [string, Buffer] {
  const end = bytes.indexOf('\n');
  return [bytes.subarray(0, Math.max(end, 0)).toString(), bytes.subarray(end + 1)];
}
