// An example is no project to detection, but one with a manifest and tests of its own should not pass as tested.
import { posix } from 'node:path';
import { ECOSYSTEMS } from '../../environment/detect/choose-project.ts';
import { unique } from '../../environment/detect/manifest.ts';
import { isNamedLikeTests } from '../../git/path-kinds.ts';

const EXAMPLE = /^(examples?|samples?|demos?)\/([^/]+\/)?[^/]+$/;

/** @param tests What a run of the test command reported. */
export function untestedExamples(
  paths: readonly string[],
  command: string,
  tests: readonly { file?: string }[],
): string[] {
  const knowsEveryFile = tests.length > 0 && tests.every(({ file }) => file);
  // Tests that name no file may come from any folder of a language that the command runs.
  const languages = ECOSYSTEMS.filter(({ tools }) => knowsEveryFile || !tools.test(command));
  const folders = languages.flatMap(({ manifests, sourceFile }) =>
    paths
      .filter((path) => EXAMPLE.test(path) && manifests.includes(posix.basename(path)))
      .map((path) => `${posix.dirname(path)}/`)
      .filter((folder) =>
        paths.some((path) => path.startsWith(folder) && sourceFile.test(path) && isNamedLikeTests(path)),
      ),
  );
  return unique(folders)
    .filter((folder) => !tests.some(({ file }) => file?.startsWith(folder)))
    .sort();
}
