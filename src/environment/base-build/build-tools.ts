// What each build tool needs so that a tree may start from another tree's output. Make is absent: few Makefiles
// declare all that a target reads, so its output is never kept.
import type { Recipe } from '../recipe.ts';

/** A file that differs between the tree that was built and the tree that is wanted. */
export interface Difference {
  path: string;
  /** `other` is a link, a submodule or a change of type. */
  kind: 'edited' | 'added' | 'deleted' | 'other';
}

export interface BuildTool {
  /** Matches the steps of a build or test command that start this tool. */
  step: RegExp;
  /** The command that compiles what the step would, and runs no test. Undefined for a step of another kind. */
  compile(step: string): string | undefined;
  /** Default: every project that runs it. `paths` are the repository's files. */
  serves?(setup: string, paths: readonly string[]): boolean;
  /** Whether the tool is sure to rebuild all that this difference outdates. */
  notices(difference: Difference): boolean;
  /** A harness script that outdates the output of the other differences. It reads their paths, each ended by NUL. */
  outdate?: string;
  /** The tool's own command that discards its output, where that lies outside the checkout. */
  clean?: string;
  /** Matches the files whose settings the tool stores with its output, and does not read again. */
  remembers?: RegExp;
  /** Matches the files that leave no output behind when they are deleted. */
  leavesNothing?: RegExp;
}

const FUNCTIONS = `
# Prints the nearest folder around a path that holds this manifest.
folder_with() {
  local folder=./$2
  while folder=\${folder%/*}; [ "$folder" != . ] && [ ! -f "$folder/$1" ]; do :; done
  printf %s "$folder"
}
# All files get one time, so that none seems to need generating from another.
touch_tracked() {
  : >"$GIT_DIR/now"
  git --literal-pathspecs ls-files -z -- "$@" | xargs -0 touch -c -h -r "$GIT_DIR/now" --
  git update-index -q --refresh >/dev/null || :
  GIT_DIR=.git git update-index -q --refresh >/dev/null || :
}
`;

const TOUCH_ALL = `${FUNCTIONS}cat >/dev/null; touch_tracked .`;

// A macro may list a folder of modules, or read any file, without telling cargo.
const TOUCH_CRATES = `${FUNCTIONS}
folders=()
while IFS= read -r -d '' path; do
  case $path in
    *.rs) folders+=("$(folder_with Cargo.toml "$path")") ;;
    *) folders+=(.) ;;
  esac
done
touch_tracked "\${folders[@]}"
`;

// Maven builds a module after those that it needs, so all that depend on a changed module have newer output.
const REMOVE_MODULES = `${FUNCTIONS}
times_in() { find "$1" -type f -exec stat -c %Y {} + 2>/dev/null | sort -n || :; }
since=
while IFS= read -r -d '' path; do
  module=$(folder_with pom.xml "$path")
  oldest=0
  # What lies beside a module's sources may be read by any module.
  [[ ./$path != "$module"/src/* ]] || oldest=$(times_in "$module/target" | sed -n 1p)
  [ -n "$since" ] && [ "$since" -le "\${oldest:-0}" ] || since=\${oldest:-0}
done
outdated=()
while IFS= read -r -d '' pom; do
  newest=$(times_in "./\${pom%pom.xml}target" | tail -n 1)
  [ "\${newest:-0}" -lt "$since" ] || outdated+=("\${pom%pom.xml}target")
done < <(git ls-files -z -- pom.xml '*/pom.xml')
[ \${#outdated[@]} = 0 ] || git --literal-pathspecs clean -ffdxq -- "\${outdated[@]}"
`;

const isProse = ({ path }: Difference): boolean => path.endsWith('.md');

function writes(files: RegExp): BuildTool['notices'] {
  return (difference) =>
    ['edited', 'added'].includes(difference.kind) && (files.test(difference.path) || isProse(difference));
}

const C_SOURCES = /\.([ch](pp|xx)?|cc|hh|inl|ipp)$/;
const C_BUILD_FILES = /\.cmake$|(^|\/)(CMakeLists\.txt|meson(\.build|\.options|_options\.txt))$/;

const BUILD_TOOLS: readonly BuildTool[] = [
  {
    step: /^cargo (\+\S+ )?(build|check|test|nextest run)\b/,
    compile: (step) => step.replace(/ --( .*)?$/, '').replace(/ (test|nextest run)\b/, '$& --no-run'),
    notices: ({ path, kind }) => kind === 'edited' && path.endsWith('.rs'),
    outdate: TOUCH_CRATES,
    leavesNothing: /\.(rs|md)$/,
  },
  {
    step: /^go test\b/,
    compile: (step) => step.replace('go test', 'go test -exec true'),
    // Go's cache is keyed by the files' contents, but not by what cgo includes from another folder or a submodule.
    notices: ({ path, kind }) => kind !== 'other' && !C_SOURCES.test(path),
    clean: 'go clean -cache',
  },
  {
    step: /^(gradle|(bash |sh |\.\/)gradlew) /,
    compile: (step) => `${/^.*?gradlew?/.exec(step)?.[0]} --no-daemon testClasses`,
    // Gradle compares contents too, but only those of the files that a task declares.
    notices: (difference) => /(^|\/)src\//.test(difference.path) || isProse(difference),
  },
  {
    step: /^(mvn|\.\/mvnw) /,
    compile: (step) =>
      / test( |$)/.test(step) && !/ (clean|package|verify|install|deploy)( |$)/.test(step)
        ? `${step} -DskipTests`
        : undefined,
    // A single module would be compiled anew in every run, and what setup left in `target` must not be removed.
    serves: (setup, paths) =>
      /(^|\bclean)$/.test(setup.trim()) && paths.filter((path) => /(^|\/)pom\.xml$/.test(path)).length > 1,
    notices: (difference) => isProse(difference) && !/(^|\/)src\//.test(difference.path),
    outdate: REMOVE_MODULES,
    leavesNothing: /(^|\/)src\//,
  },
  {
    step: /^(cmake (?!-E |-P |--install )|meson (setup|compile)\b)/,
    compile: (step) => (/\b(test|check|install)\b/.test(step) ? undefined : step),
    notices: (difference) => writes(C_SOURCES)(difference) || writes(C_BUILD_FILES)(difference),
    // An option keeps its stored value when its default changes.
    remembers: C_BUILD_FILES,
    outdate: TOUCH_ALL,
  },
  {
    step: /^dotnet build\b/,
    compile: (step) => step,
    notices: writes(/\.(cs|fs|vb)$/),
    outdate: TOUCH_ALL,
  },
];

/** The steps that compile a project and its tests, and the tools that they start. */
export interface Compilation {
  steps: string[];
  tools: BuildTool[];
}

/** Takes the build tools' own steps from the commands. Any other step may leave what no tool would renew. */
export function compilationOf(
  { setup = '', build = '', test = '', typecheck = '' }: Recipe['commands'],
  paths: readonly string[],
): Compilation | undefined {
  const steps: string[] = [];
  const tools = new Set<BuildTool>();
  for (const command of [build, test, typecheck]) {
    // The type check shares the snapshot, but is no reason to make one.
    const candidates = [build, test].includes(command) ? BUILD_TOOLS : [...tools];
    // A step after a change of folder or of variables means something else by itself.
    for (const step of command.split(/\n|&&/).map((text) => text.trim())) {
      if (/^(cd|pushd|export|source|\.) /.test(step) || /^(if|for|while|case) |\\$/.test(step)) break;
      const tool = /[;|&<>#]/.test(step) ? undefined : candidates.find((each) => each.step.test(step));
      const compiling = tool?.compile(step);
      if (!tool || !compiling || tool.serves?.(setup, paths) === false) continue;
      steps.push(compiling);
      tools.add(tool);
    }
  }
  return tools.size > 0 ? { steps: [...new Set(steps)], tools: [...tools] } : undefined;
}

/** Whether the output can be brought up to date, or must be left aside. */
export function canUpdate({ tools }: Compilation, differences: readonly Difference[]): boolean {
  return tools.every((tool) => differences.every((difference) => canFollow(tool, difference)));
}

function canFollow(tool: BuildTool, difference: Difference): boolean {
  const { path, kind } = difference;
  if (tool.remembers?.test(path)) return false;
  if (tool.notices(difference)) return true;
  if (!tool.outdate || kind === 'other') return false;
  return kind !== 'deleted' || Boolean(tool.leavesNothing?.test(path));
}
