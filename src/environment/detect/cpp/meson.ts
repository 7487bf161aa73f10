import type { Folder } from '../folder.ts';
import { captures } from '../manifest.ts';
import { commandsFrom, type ProjectPlan } from '../plan.ts';
import {
  buildFolder,
  JOBS,
  packagesFor,
  projectNameIn,
  readBuildFiles,
  testSwitches,
} from './build-files.ts';

/** Debian has Meson 1.0. */
const NEEDS_NEWER_MESON = /meson_version\s*:\s*'>=?\s*(1\.[1-9]|[2-9])/;
/** These functions of Meson's modules look for a library that the build does not name. */
const LIBRARIES_BY_FUNCTION = {
  generate_gir: 'gobject-introspection-1.0',
  compile_resources: 'gio-2.0',
  gdbus_codegen: 'gio-2.0',
};

export async function planMeson(folder: Folder): Promise<ProjectPlan | undefined> {
  if (!folder.has('meson.build')) return undefined;
  const files = await readBuildFiles(folder, /(^|\/)meson\.build$|^meson(_options\.txt|\.options)$/);
  const text = files.map((each) => each.text).join('\n');
  const build = buildFolder(folder);
  const name = projectNameIn(text);
  const declared = text.matchAll(
    /^option\s*\(\s*'([\w-]+)'(?:(?!^option)[^])*?type\s*:\s*'(boolean|feature)'/gm,
  );
  const values = new Map(
    [...declared].map(([, option = '', type]) => [option, type === 'boolean' ? 'true' : 'enabled']),
  );
  const options = testSwitches([...values.keys()], name).map((option) => `-D${option}=${values.get(option)}`);
  const configure = [`[ -e ${build}/build.ninja ] || meson setup ${build}`, ...options].join(' ');
  const compile = `meson compile -C ${build} -j ${JOBS}`;
  const withoutWerror = /werror=true/.test(text)
    ? ` || { meson configure ${build} -Dwerror=false && ${compile}; }`
    : '';
  const libraries = [
    ...captures(text, /\bdependency\s*\(\s*'([^']+)'/g),
    ...Object.entries(LIBRARIES_BY_FUNCTION).flatMap(([call, library]) =>
      text.includes(`gnome.${call}(`) ? library : [],
    ),
  ];

  return {
    // Meson finds some libraries, and builds some subprojects, through CMake.
    packages: ['meson', 'cmake'],
    optionalPackages: packagesFor(libraries, name),
    commands: commandsFrom(folder.pathOf('meson.build'), {
      setup: [
        NEEDS_NEWER_MESON.test(text) && 'pip install --user --upgrade meson',
        configure,
        `${compile}${withoutWerror} || true`,
      ],
      build: [configure, compile],
      test: /\btest\s*\(/.test(text) && `meson test -C ${build} --print-errorlogs`,
    }),
  };
}
