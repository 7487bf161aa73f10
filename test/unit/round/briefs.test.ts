// What the briefs say about the code, and that they say nothing twice.
import type { RankedFile } from '../../../src/locate/code-index.ts';
import type { Script } from '../../support/in-memory-model.ts';
import {
  EMPTY_INDEX,
  FIX,
  GREETER,
  HAND_IN_FAILING,
  HAND_IN_PASSING,
  InMemoryRound,
  NO_FINDINGS,
  REVISE,
} from '../../support/in-memory-round.ts';

type RankedSymbol = RankedFile['symbols'][number];

const REVIEWED = { programmer: [FIX], designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] };
const FILES = {
  ...GREETER,
  'src/a.py': `import os\ndef greet():\n    return 'helo'\n${'# More\n'.repeat(100)}`,
};
const GREET: RankedSymbol = {
  name: 'greet',
  qualifiedName: 'greet',
  kind: 'function',
  signature: 'def greet()',
  startLine: 2,
  endLine: 3,
  score: 1,
};

function ranked(path: string, score: number, symbols: RankedSymbol[] = []): RankedFile {
  return { path, score, symbols, role: 'source', signals: {}, tests: ['tests/world.sh'] };
}

async function play(ranking: RankedFile[], script: Script = REVIEWED) {
  const app = new InMemoryRound(script, { files: FILES });
  app.resources.openCodeIndex = () => ({ ...EMPTY_INDEX, rank: async () => ranking });
  await app.advance();
  return app.requests;
}

async function briefsOf(ranking: RankedFile[]) {
  const [programmer = '', designer = '', critic = ''] = (await play(ranking)).map(({ messages: [brief] }) =>
    brief && 'text' in brief ? brief.text : '',
  );
  return { programmer, designer, critic };
}

test('the programmer and the designer get the places, and the source of a function that leads clearly', async () => {
  const { programmer, designer } = await briefsOf([
    ranked('src/a.py', 2, [GREET]),
    ranked('src/greet.sh', 1),
  ]);
  for (const brief of [programmer, designer]) {
    expect(brief).toContain(
      'src/a.py\n  2-3 def greet()\n  tests: tests/world.sh\nsrc/greet.sh\n</untrusted>',
    );
    expect(brief).toContain(
      `kind="source" path="src/a.py">\n2|def greet():\n3|    return 'helo'\n</untrusted>`,
    );
  }
});

test.each<[string, number, RankedSymbol[]]>([
  ['another file is nearly as likely', 1.9, [GREET]],
  ['another function is nearly as likely', 1, [GREET, { ...GREET, startLine: 5, endLine: 6, score: 0.9 }]],
  ['the function is long', 1, [{ ...GREET, endLine: 90 }]],
  ['the best symbol is a class', 1, [{ ...GREET, kind: 'class' }]],
])('no source is given where %s', async (_case, nextScore, symbols) => {
  const { programmer } = await briefsOf([ranked('src/a.py', 2, symbols), ranked('src/greet.sh', nextScore)]);
  expect(programmer).toContain('kind="places"');
  expect(programmer).not.toContain('kind="source"');
});

test("the critic's brief leaves it to the diff to name the files", async () => {
  const { critic } = await briefsOf([]);
  expect(critic).toContain('Your checkout has it applied.\n');
});

test('the critic is told of `mistakenTests` only while an independent test fails', async () => {
  const script = {
    programmer: [FIX, REVISE],
    designer: [HAND_IN_FAILING],
    critic: [NO_FINDINGS, NO_FINDINGS],
  };
  const reports = (await play([], script)).flatMap(({ actions }) =>
    actions.filter(({ name }) => name === 'report'),
  );
  expect(reports.map(({ parameters }) => Object.keys(parameters.properties as object))).toEqual([
    ['findings', 'mistakenTests'],
    ['findings'],
  ]);
});
