// The detected commands and the reporters, on the real runners.
import { tieToFiles } from '../../../src/verify/suites/reports/test-files.ts';
import { executeSuite } from '../../../src/verify/suites/suite-run.ts';
import { resultsOf, SAMPLES } from '../../support/ecosystems/samples.ts';
import { createEnvironment } from '../../support/environment.ts';
import { recipeFor, type Tree } from '../../unit/environment/detect/detect.ts';
import { describeWith } from './project.ts';

// The others are read from their recorded reports, in test/unit/verify/ecosystem-reports.test.ts.
const samples = Object.entries(SAMPLES).filter(
  ([, { recorded }]) => !recorded || process.env.FIXWRIGHT_TEST_ALL_RUNNERS,
);

for (const [runner, { needs, files, commands, results }] of samples) {
  describeWith(needs)(runner, () => {
    it('reports each test with its file', async () => {
      const detected = await recipeFor(files as Tree);
      const recipe = {
        env: detected.env,
        directory: detected.directory,
        commands: commands ?? detected.commands,
      };
      const { environment, repository, commit } = await createEnvironment({ files, recipe });
      const ran = await executeSuite(environment, { commit }, { command: recipe.commands.test ?? '' });
      const run = await tieToFiles(ran, repository, await repository.treeOf(commit));
      if (run.kind !== 'per-test' || !run.complete) throw new Error(JSON.stringify(run));
      expect(resultsOf(run)).toEqual(results);
      expect(run.tests.filter(({ status, message }) => status === 'failed' && !message)).toEqual([]);
    });
  });
}
