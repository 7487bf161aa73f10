// Ecosystems that detection can name, but cannot set up.
import { isAuxiliary, type Folder } from './folder.ts';
import type { Ecosystem } from './plan.ts';

export interface OtherLanguage extends Pick<
  Ecosystem,
  'manifests' | 'manifestPattern' | 'sourceFile' | 'tools'
> {
  name: string;
  /** Its usual test command, as an example for the configuration. */
  test: string;
}

export const OTHER_LANGUAGES: readonly OtherLanguage[] = [
  { name: 'Elixir', manifests: ['mix.exs'], sourceFile: /\.exs?$/, tools: /\bmix /, test: 'mix test' },
  {
    name: 'Erlang',
    manifests: ['rebar.config'],
    sourceFile: /\.erl$/,
    tools: /\brebar3? /,
    test: 'rebar3 eunit',
  },
  { name: 'Gleam', manifests: ['gleam.toml'], sourceFile: /\.gleam$/, tools: /\bgleam /, test: 'gleam test' },
  {
    name: 'Dart',
    manifests: ['pubspec.yaml'],
    sourceFile: /\.dart$/,
    tools: /\b(dart|flutter) /,
    test: 'dart test',
  },
  {
    name: 'Swift',
    manifests: ['Package.swift'],
    sourceFile: /\.swift$/,
    tools: /\b(swift|xcodebuild) /,
    test: 'swift test',
  },
  {
    name: 'Scala with sbt',
    manifests: ['build.sbt'],
    sourceFile: /\.scala$/,
    tools: /\bsbt /,
    test: 'sbt test',
  },
  {
    name: 'Clojure',
    manifests: ['project.clj', 'deps.edn'],
    sourceFile: /\.clj[sc]?$/,
    tools: /\b(lein|clojure|clj) /,
    test: 'lein test',
  },
  {
    name: 'Haskell',
    manifests: ['stack.yaml', 'cabal.project'],
    manifestPattern: /\.cabal$/,
    sourceFile: /\.hs$/,
    tools: /\b(cabal|stack) /,
    test: 'cabal test',
  },
  {
    name: 'OCaml',
    manifests: ['dune-project'],
    sourceFile: /\.mli?$/,
    tools: /\b(dune|opam) /,
    test: 'dune test',
  },
  { name: 'Zig', manifests: ['build.zig'], sourceFile: /\.zig$/, tools: /\bzig /, test: 'zig build test' },
  {
    name: 'Crystal',
    manifests: ['shard.yml'],
    sourceFile: /\.cr$/,
    tools: /\b(crystal|shards) /,
    test: 'crystal spec',
  },
  {
    name: 'Julia',
    manifests: ['Project.toml'],
    sourceFile: /\.jl$/,
    tools: /\bjulia /,
    test: 'julia --project test/runtests.jl',
  },
  {
    name: 'R',
    manifests: ['DESCRIPTION'],
    sourceFile: /\.[rR]$/,
    tools: /\b(Rscript|R CMD) /,
    test: 'R CMD check .',
  },
];

/** It shares its source files with Node, so only its manifest tells the two apart. */
export const DENO: OtherLanguage = {
  name: 'Deno',
  manifests: ['deno.json', 'deno.jsonc'],
  sourceFile: /\.[jt]sx?$/,
  tools: /\bdeno /,
  test: 'deno test',
};

export interface OtherProject {
  language: OtherLanguage;
  /** From the repository's top. */
  manifest: string;
  sourceCount: number;
}

/** The largest project of such a language whose manifest is in this folder. */
export function findOtherProject(folder: Folder): OtherProject | undefined {
  const languages = folder.has('package.json') ? OTHER_LANGUAGES : [...OTHER_LANGUAGES, DENO];
  const names = folder.files.filter((file) => !file.includes('/'));
  const projects = languages.flatMap((language) => {
    const manifest = names.find(
      (name) => language.manifests.includes(name) || language.manifestPattern?.test(name),
    );
    if (manifest === undefined) return [];
    const sources = folder.files.filter((file) => language.sourceFile.test(file) && !isAuxiliary(file));
    return sources.length > 0
      ? { language, manifest: folder.pathOf(manifest), sourceCount: sources.length }
      : [];
  });
  return projects.sort((a, b) => b.sourceCount - a.sourceCount)[0];
}

export function adviceFor({ language, manifest }: OtherProject): string {
  return `Fixwright cannot set up ${language.name} (${manifest}) by itself. In .github/fixwright.yml, set \`image\` to one that has its tools, \`setup\` to what installs the dependencies, and \`test\`, such as \`${language.test}\`.`;
}
