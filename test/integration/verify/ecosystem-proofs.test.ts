// Whole verdicts with the detected commands, where a build or a runner's ways could spoil a proof.
import type { Files } from '../../support/git.ts';
import { recipeFor, type Tree } from '../../unit/environment/detect/detect.ts';
import { createProject, describeWith } from './project.ts';

async function detectedProject(files: Files) {
  const { env, commands } = await recipeFor(files as Tree);
  return createProject({ files, recipe: { env, commands } });
}

describeWith('ctest --version')('CMake', () => {
  const testOf = (name: string): string =>
    `add_executable(${name} tests/${name}.c calc.c)\nadd_test(NAME ${name} COMMAND ${name})\n`;
  const program = (check: string): string => `int add(int, int);\nint main(void) { return !(${check}); }\n`;
  const BUILD = `cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nenable_testing()\n${testOf('test_sum')}`;

  it('proves a fix with a test that the patch adds to the build, over what setup compiled', async () => {
    const project = await detectedProject({
      'CMakeLists.txt': BUILD,
      'calc.c': 'int add(int a, int b) { return a + b < 0 ? 0 : a + b; }\n',
      'tests/test_sum.c': program('add(1, 2) == 3'),
    });
    const result = await project.verify({
      'CMakeLists.txt': BUILD + testOf('test_sign'),
      'calc.c': 'int add(int a, int b) { return a + b; }\n',
      'tests/test_sign.c': program('add(-1, -2) == -3'),
    });
    expect(result).toMatchObject({ verdict: 'proven', failToPass: ['test_sign'] });
  });
});

describeWith('rspec --version')('RSpec', () => {
  const spec = (...examples: string[]): string =>
    `require 'calc'\nRSpec.describe 'add' do\n  it('adds') { expect(add(1, 2)).to eq 3 }\n${examples.join('')}end\n`;

  it('proves a fix', async () => {
    const project = await detectedProject({
      '.rspec': '',
      'lib/calc.rb': 'def add(a, b) = (a + b).abs\n',
      'spec/calc_spec.rb': spec(),
    });
    const result = await project.verify({
      'lib/calc.rb': 'def add(a, b) = a + b\n',
      'spec/calc_spec.rb': spec("  it('keeps the sign') { expect(add(-1, -2)).to eq(-3) }\n"),
    });
    expect(result).toMatchObject({
      verdict: 'proven',
      failToPass: ['spec/calc_spec.rb › add › keeps the sign'],
    });
  });
});
