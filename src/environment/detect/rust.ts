import { posix } from 'node:path';
import { isAuxiliary, type Folder } from './folder.ts';
import { at, keysAt, textAt, textsAt } from './manifest.ts';
import { commandsFrom, type Ecosystem, type Found, type ProjectPlan, type ProjectContext } from './plan.ts';
import { numberIn, pinnedVersion, type VersionFiles } from './versions.ts';

/** Older releases have no bookworm image; rustup fetches them during setup. */
const OLDEST_IMAGE = 70;
const MOST_READ_FILES = 40;
/** Matches the manifest of a crate that another language's runtime loads. */
export const RUST_BINDINGS = /\b(pyo3|napi|neon|magnus|ext-php-rs|wasm-bindgen)\b/;

const DENIES_LINT = /#!\[(cfg_attr\(.*)?(deny|forbid)\(|["'](deny|forbid)["']|-D ?warnings/;
const SETS_LINTS = /(^|\/)(Cargo\.toml|src\/(lib|main)\.rs)$|^\.cargo\/config(\.toml)?$/;
const CAP_LINTS = `{ mkdir -p ~/.cargo && echo 'build.rustflags = ["--cap-lints=warn"]' >~/.cargo/config.toml; }`;

const RUNTIME: VersionFiles = {
  names: ['rust'],
  versionFiles: [],
  read: (text) => numberIn(text, /^1\.(\d+)(\.\d+)?$/),
};

export const rust: Ecosystem = {
  manifests: ['Cargo.toml'],
  sourceFile: /\.rs$/,
  // Unit tests sit in the source files.
  testFile: /\.rs$/,
  tools: /\bcargo /,
  dependencyGlobs: ['**/Cargo.{toml,lock}', '**/rust-toolchain{,.toml}', '**/.cargo/config{,.toml}'],
  plan,
};

async function plan({ folder, installs }: ProjectContext): Promise<ProjectPlan> {
  const source = folder.pathOf('Cargo.toml');
  const manifest = await folder.parse('Cargo.toml', 'toml');
  const channel = await readChannel(folder);
  const hasImage = channel !== undefined && (RUNTIME.read(channel.value) ?? 0) >= OLDEST_IMAGE;
  const isWorkspace = keysAt(manifest, 'workspace').length > 0;
  const tables = ['dependencies', 'dev-dependencies', 'build-dependencies', 'target'];
  const denies = await deniesLints(folder);
  const fetches =
    denies ||
    isWorkspace ||
    tables.some((table) => keysAt(manifest, table).length > 0) ||
    (channel && !hasImage);
  const scope = isWorkspace && !at(manifest, 'workspace', 'default-members') ? ' --workspace' : '';
  const excluded = scope ? await untestedBindings(folder) : [];
  const tested = scope + excluded.map((name) => ` --exclude ${name}`).join('');

  return {
    toolchain: {
      value: {
        base: `rust:${hasImage ? channel.value : '1'}-bookworm`,
        // Debian's plain `cargo` is too old for the sparse index and for today's lock files.
        fallbackPackages: ['cargo-web', 'rustc-web', 'rustfmt-web', 'rust-web-clippy'],
      },
      source: hasImage ? channel.source : source,
    },
    commands: commandsFrom(source, {
      // The official image leaves both components out.
      setup: fetches && [
        'cargo fetch',
        'rustup component add rustfmt clippy || true',
        // A newer compiler than the project's may find fault with code that nobody has changed.
        denies && `cargo check${tested} --tests || ${CAP_LINTS}`,
      ],
      build: `cargo build${tested}`,
      test: `cargo test${tested} --no-fail-fast`,
      format: fetches && 'cargo fmt --all',
      lint: fetches && `cargo clippy${scope}`,
      typecheck: `cargo check${scope}`,
    }),
    env: installs && fetches ? { CARGO_HOME: '$HOME/.cargo' } : {},
  };
}

async function deniesLints(folder: Folder): Promise<boolean> {
  const files = folder.files.filter((file) => SETS_LINTS.test(file) && !isAuxiliary(file));
  const texts = await Promise.all(files.slice(0, MOST_READ_FILES).map((file) => folder.text(file)));
  return texts.some((text) => DENIES_LINT.test(text));
}

/** The members that bind another language and have no Rust test. They may not link without that language's runtime. */
async function untestedBindings(workspace: Folder): Promise<string[]> {
  const names = [];
  const manifests = workspace.files.filter((file) => file.endsWith('/Cargo.toml') && !isAuxiliary(file));
  for (const file of manifests.slice(0, MOST_READ_FILES)) {
    if (!RUST_BINDINGS.test(await workspace.text(file))) continue;
    const manifest = await workspace.parse(file, 'toml');
    const name = textAt(manifest, 'package', 'name') ?? '';
    const crate = workspace.open(posix.dirname(file));
    const sources = crate.files.filter((path) => rust.sourceFile.test(path));
    if (textsAt(manifest, 'lib', 'crate-type').join() !== 'cdylib' || !/^\w[\w-]*$/.test(name)) continue;
    if (sources.length <= MOST_READ_FILES && !(await holdRustTests(crate, sources))) names.push(name);
  }
  return names;
}

/** Any Rust file may hold tests, so only its text tells. */
export async function holdRustTests(folder: Folder, files: readonly string[]): Promise<boolean> {
  const likeliestFirst = files.toSorted((a, b) => Number(/test/.test(b)) - Number(/test/.test(a)));
  const texts = await Promise.all(likeliestFirst.slice(0, MOST_READ_FILES).map((file) => folder.text(file)));
  return texts.some((text) => /#\[(\w+::)?test\b/.test(text));
}

async function readChannel(folder: Folder): Promise<Found | undefined> {
  for (const place of folder.selfAndAncestors()) {
    const file = ['rust-toolchain', 'rust-toolchain.toml'].find((name) => place.has(name));
    if (file === undefined) continue;
    const text = textAt(await place.parse(file, 'toml'), 'toolchain', 'channel') ?? (await place.text(file));
    return { value: text.trim(), source: place.pathOf(file) };
  }
  const pinned = await pinnedVersion(folder, RUNTIME);
  return pinned && { value: `1.${pinned.value}`, source: pinned.source };
}
