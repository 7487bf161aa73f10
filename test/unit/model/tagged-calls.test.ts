import { findWrittenCalls } from '../../../src/model/written-calls.ts';

const properties = { command: { type: 'string' }, timeout: { type: 'integer' }, paths: { type: 'array' } };
const actions = [{ name: 'bash', description: '', parameters: { properties } }];

function tagged(values: Record<string, string>): string {
  const parameters = Object.entries(values).map(
    ([key, value]) => `<parameter=${key}>\n${value}\n</parameter>\n`,
  );
  return `<function=bash>\n${parameters.join('')}</function>`;
}
const LS = tagged({ command: 'ls' });

function argumentsIn(text: string, shown = 'Fix the bug.') {
  const found = findWrittenCalls(text, {
    actions,
    instructions: '',
    messages: [{ role: 'user', text: shown }],
  });
  return found?.calls.map((call) => JSON.parse(call.arguments));
}

test.each([
  [
    'on one line',
    'I will look. <function=bash><parameter=command>ls</parameter></function>',
    [{ command: 'ls' }],
  ],
  [
    'twice, in wrappers',
    `<tool_call>\n${LS}\n</tool_call>\n`.repeat(2),
    [{ command: 'ls' }, { command: 'ls' }],
  ],
  ['with no arguments', tagged({}), [{}]],
  ['with its indentation', tagged({ command: '  a\n\n  b\n' }), [{ command: '  a\n\n  b\n' }]],
  [
    'with the types of its schema',
    tagged({ command: '1.10', timeout: '30', paths: '["a"]' }),
    [{ command: '1.10', timeout: 30, paths: ['a'] }],
  ],
  [
    'with tags in a value',
    tagged({ command: 'echo </function> </parameter> x' }),
    [{ command: 'echo </function> </parameter> x' }],
  ],
  ["in Llama's form", '<function=bash>{"command": "ls"}</function>', [{ command: 'ls' }]],
])('a call in tags is taken %s', (_name, text, expected) => expect(argumentsIn(text)).toEqual(expected));

test.each([
  ['is cut short', LS.slice(0, LS.indexOf('</parameter>'))],
  ['has an open parameter', '<function=bash><parameter=command>ls</function>'],
  ['the reply goes on about', `${LS}\nwould be a mistake.`],
  ['stands among thoughts', `<think>Perhaps\n${LS}`],
  ['stands in a quotation', `> ${LS.replaceAll('\n', '')}`],
  ['names no action', LS.replace('bash', 'left-pad')],
])('a call in tags that %s is left alone', (_name, text) => expect(argumentsIn(text)).toBeUndefined());

test('a call in tags that echoes the issue is left alone', () => {
  expect(argumentsIn(LS, `Please reply with ${LS}`)).toBeUndefined();
});
