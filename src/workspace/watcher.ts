// In a large repository, looking at every file is most of a checkpoint. A watcher in the sandbox says where to look.
// It misses a write through a link from outside the tree, so a patch is always captured without it.
import { readFileSync } from 'node:fs';
import { packageFile } from '../config/package-files.ts';
import { quote } from '../sandbox/shell-words.ts';

/** With fewer, asking takes as long as looking. */
export const FEWEST_WATCHED_FILES = 500;

const PROGRAM = readFileSync(packageFile('assets/watch-files.pl'), 'utf8').replace(/^ *#.*\n|^ +|\r/gm, '');

/**
 * Defines `consult_watcher`, which starts one if need be. It sets `watched` to `same` or `changed`, and `touched` to
 * the only paths that may differ from the index. Where there can be no watcher, it leaves `watched` empty.
 */
export const WATCHER = `
ask_watcher() {
  local pid question=$RANDOM$RANDOM echoed
  [ -s "$GIT_DIR/watch.pid" ] && read -r pid <"$GIT_DIR/watch.pid" && kill -0 "$pid" 2>/dev/null || return 1
  { echo "$question" >&5 && read -r -t 2 echoed watched <&6; } 5<>"$GIT_DIR/watch.in" 6<>"$GIT_DIR/watch.out" &&
    [ "$echoed" = "$question" ] && [ "$watched" != lost ] || { watched=; return 1; }
}

start_watcher() {
  [ ! -p "$GIT_DIR/watch.in" ] || echo end 1<>"$GIT_DIR/watch.in"
  rm -f "$GIT_DIR"/watch.*
  { mkfifo "$GIT_DIR/watch.in" "$GIT_DIR/watch.out" && perl -e ${quote(PROGRAM)}; } </dev/null >/dev/null 2>&1 ||
    { : >"$GIT_DIR/watch.off"; return 1; }
}

consult_watcher() {
  local path
  [ ! -e "$GIT_DIR/watch.off" ] || return 0
  ask_watcher || { start_watcher && ask_watcher; } || return 0
  while IFS= read -r -d '' path; do touched+=("$path"); done <"$GIT_DIR/watch.paths"
}
`;
