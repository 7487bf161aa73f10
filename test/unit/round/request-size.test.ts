// What every request pays for before the issue is read.
import { eventsOf, type LoggedEvent } from '../../../src/events/run-event.ts';
import type { ModelRequest } from '../../../src/model/model.ts';
import {
  FIX,
  HAND_IN_PASSING,
  InMemoryRound,
  NO_FINDINGS,
  type RoundOptions,
} from '../../support/in-memory-round.ts';
import { LABEL } from '../../support/logs.ts';
import { call, step } from '../../support/replies.ts';

const REVIEWED = { programmer: [FIX], designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] };

async function requestsOf(place: 'GitHub' | 'a terminal', options: RoundOptions = {}) {
  const labelled = new InMemoryRound(REVIEWED, options);
  const atTerminal = (event: LoggedEvent): LoggedEvent =>
    event.type === 'request.received' ? { ...event, request: { ...LABEL, on: null } } : event;
  await labelled.advance();
  if (place === 'GitHub') return labelled.requests;
  const started = labelled.log.events.findIndex(({ type }) => type === 'round.started');
  const earlier = labelled.log.events.slice(0, started).map(atTerminal);
  const app = new InMemoryRound(REVIEWED, { ...options, earlier });
  await app.advance();
  return app.requests;
}

/** Four characters of Chat Completions' JSON count as a token. */
function tokensOf({ actions, instructions }: ModelRequest) {
  const tools = actions.map((action) => ({ type: 'function', function: action }));
  return JSON.stringify({ tools, messages: [{ role: 'system', content: instructions }] }).length / 4;
}

const namesOf = ({ actions }: ModelRequest) => actions.map(({ name }) => name);
const argumentsOf = ({ actions }: ModelRequest, action: string) =>
  Object.keys(actions.find(({ name }) => name === action)!.parameters.properties as object);

test.each([
  ['GitHub', 2000],
  ['a terminal', 1400],
] as const)("a first round's actions and instructions at %s take at most %i tokens", async (place, most) => {
  const [first] = await requestsOf(place);
  expect(tokensOf(first!)).toBeLessThanOrEqual(most);
});

test('what only maintainers or a review can call for is listed only where there are such', async () => {
  const [onGitHub] = await requestsOf('GitHub');
  const [alone] = await requestsOf('a terminal', { config: 'review: false' });
  expect(namesOf(onGitHub!).filter((name) => !namesOf(alone!).includes(name))).toEqual(['plan', 'pass_over']);
  expect(argumentsOf(alone!, 'submit')).toEqual(['summary', 'title', 'leftToDo', 'removes', 'shows']);
  expect(argumentsOf(onGitHub!, 'submit')).toEqual(
    expect.arrayContaining(['description', 'answers', 'rules', 'rebuttals']),
  );
  expect(argumentsOf(alone!, 'reply')).toEqual(['message']);
  expect(argumentsOf(onGitHub!, 'reply')).toEqual(['message', 'answers', 'rules']);
});

test('an argument that is not listed is still taken', async () => {
  const rebuttals = { id: 'F1', reason: 'It is meant.' };
  const submit = call('submit', { summary: 'Spell hello.', rebuttals });
  const programmer = [step(...FIX.calls.slice(0, -1), submit)];
  const app = new InMemoryRound({ programmer }, { config: 'review: false' });
  await app.advance();
  expect(argumentsOf(app.requests[0]!, 'submit')).not.toContain('rebuttals');
  expect(app.round.submissions[0]?.rebuttals).toEqual([rebuttals]);
});

test('all roles begin their list of actions alike', async () => {
  const requests = await requestsOf('GitHub');
  const openings = requests.map(({ actions }) => JSON.stringify(actions.slice(0, 4)));
  expect([requests.length, new Set(openings).size]).toEqual([3, 1]);
});

describe.each([
  ['outline', { path: 'src/greet.sh' }, 'definition or search'],
  ['references', { name: 'greet' }, 'search'],
  ['insert', { path: 'src/greet.sh', after: 0, text: '# Greets' }, 'edit'],
  ['replace_lines', { path: 'src/greet.sh', first: 1, last: 1, text: 'echo hi' }, 'edit'],
  ['rollback', {}, 'edit, or git in bash'],
])('a log that ends in a call of %s, which earlier releases had', (name, args, successor) => {
  test('resumes, and a model that calls it again is told what to use', async () => {
    const config = 'review: false';
    const old = step(call(name, args));
    const first = new InMemoryRound({ programmer: [old, FIX] }, { config });
    await first.advance();
    const replied = first.log.events.findIndex(({ type }) => type === 'model.replied');
    const earlier = first.log.events.slice(0, replied + 1);

    const app = new InMemoryRound({ programmer: [old, FIX] }, { config, earlier });
    await app.advance();
    const [pending, repeated] = eventsOf(app.round.events, 'action.finished');
    expect(pending?.output).toContain('has not been run again');
    expect(repeated?.output).toContain(`Nothing ran: use ${successor}. The actions are: view,`);
    expect(app.greetings).toEqual(['hello world']);
  });
});
