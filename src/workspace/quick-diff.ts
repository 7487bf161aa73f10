// Most steps leave a few small changes to text files. Describing those takes one program at most, where a
// commit takes four, and starting programs is nearly all that a checkpoint costs.

/** Each diff repeats the changes before it, so past these limits they are better committed. */
const MAX_DIFF_BYTES = 16 * 1024;
const MAX_FILES = 10;

/**
 * Defines `suits_diff` and `print_diff`, which take entries of `git status --porcelain -z`. The latter prints each
 * new file's mode and content, then a diff of the edited files, all ended by NUL. It stops short if it cannot.
 */
export const QUICK_DIFF = `
suits_diff() {
  [ $# != 0 ] && [ $# -le ${MAX_FILES} ] || return 1
  local entry file
  for entry; do
    file=./\${entry:3}
    [[ ($entry == ' M '* || $entry == '?? '*) && -f $file && -r $file && ! -L $file ]] || return 1
  done
}

print_diff() {
  local entry file mode content edited=()
  for entry; do
    [[ $entry == '?? '* ]] || { edited+=("\${entry:3}"); continue; }
    file=./\${entry:3} mode=644 content=
    [ ! -x "$file" ] || mode=755
    # Only a file that is short and free of NUL is read to its end. Old shells garble two other bytes.
    { ! IFS= read -r -d '' -n ${MAX_DIFF_BYTES} content; } <"$file" || return 0
    [[ $content != *[$'\\1\\177']* ]] || return 0
    printf '%s %s\\0' $mode "$content"
  done
  # Naming the files spares git a second look at all the others.
  [ \${#edited[@]} = 0 ] ||
    git --literal-pathspecs -c core.bigFileThreshold=1m -c core.preloadIndex=false diff-files --patch -- "\${edited[@]}" || return 0
  printf '\\0'
}
`;

/** What `print_diff` printed, as one diff for `git apply`. Undefined unless that is whole and small. */
export function readQuickDiff(output: Buffer, newPaths: readonly string[]): Buffer | undefined {
  if (output.length > MAX_DIFF_BYTES) return undefined;
  // Latin-1 gives one character for each byte, whatever the files' encodings.
  const fields = output.toString('latin1').split('\0');
  const [edits, ...rest] = fields.slice(newPaths.length);
  if (rest.length !== 1 || rest[0] !== '' || edits?.includes('\nBinary files ')) return undefined;
  const created = newPaths.map((path, index) => {
    const field = fields[index] ?? '';
    return creation(path, field.slice(0, 3), field.slice(4));
  });
  return Buffer.from([...created, edits].join(''), 'latin1');
}

function creation(path: string, permissions: string, content: string): string {
  const escaped = Buffer.from(path)
    .toString('latin1')
    .replace(/[^\w./-]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
  const header = `diff --git "a/${escaped}" "b/${escaped}"\nnew file mode 100${permissions}\n`;
  if (content === '') return header;
  const lines = content.split(/(?<=\n)/);
  const ending = content.endsWith('\n') ? '' : '\n\\ No newline at end of file\n';
  const hunk = `@@ -0,0 +1,${lines.length} @@\n+${lines.join('+')}${ending}`;
  return `${header}--- /dev/null\n+++ "b/${escaped}"\n${hunk}`;
}
