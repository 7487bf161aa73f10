import { nearsWindow } from '../../../src/agent/compaction.ts';
import { decodeImageFile } from '../../../src/agent/files/image-file.ts';
import { createRedactor } from '../../../src/base/redact.ts';
import { SIZE_LIMITS } from '../../../src/config/size-limits.ts';
import type { Image } from '../../../src/events/image.ts';
import { redactBySchema } from '../../../src/events/redaction.ts';
import type { Request } from '../../../src/events/request.ts';
import { eventsOf, runEventSchema, type LoggedEvent, type RunEvent } from '../../../src/events/run-event.ts';
import { imagesIn } from '../../../src/model/images.ts';
import type { Model, ModelRequest, ModelResult } from '../../../src/model/model.ts';
import { usageOf } from '../../../src/model/usage.ts';
import { traceBlocks } from '../../../src/render/trace.ts';
import { runPage } from '../../../src/web/view/run-page.ts';
import { Timeline } from '../../../src/web/view/timeline.ts';
import { png } from '../../support/images.ts';
import { ScriptedModel, type Script } from '../../support/in-memory-model.ts';
import { FIX, greet, HAND_IN_PASSING, InMemoryRound, NO_FINDINGS } from '../../support/in-memory-round.ts';
import { LABEL } from '../../support/logs.ts';
import { call, step } from '../../support/replies.ts';

const MIB = 2 ** 20;
const REFUSAL: ModelResult = { kind: 'failed', message: '400 No, thank you.', remedy: '' };
const OVERFLOW: ModelResult = { kind: 'overflow', message: '413 Too large.' };

const FILES: Record<string, Buffer> = {
  'wide.png': png({ width: 9000 }),
  'screen.png': png({ width: 2560, height: 1600 }),
  'heavy.png': png({ tail: Buffer.alloc(SIZE_LIMITS.imageBytes) }),
  'program.bin': Buffer.alloc(64),
};
/** Any other path holds a small image that ends in the path, which `namesIn` reads back. */
const fileAt = (path: string) =>
  FILES[path] ?? png({ tail: `${path.startsWith('big') ? ' '.repeat(2.9 * MIB) : ''}|${path}` });
const namesIn = ({ messages }: ModelRequest) =>
  imagesIn(messages).map(({ data }) => Buffer.from(data.slice(-60), 'base64').toString().split('|').at(-1));
const textOf = ({ messages }: ModelRequest) =>
  messages.map((message) => ('text' in message ? message.text : '')).join('\n');
const view = (...paths: string[]) => step(...paths.map((path) => call('view', { path })));

function imageOf(bytes: Buffer): Image {
  const file = decodeImageFile(bytes);
  if (file?.kind !== 'image') throw new Error('Not an image.');
  return file.image;
}

interface Options {
  /** The images of the issue. */
  shown?: Record<string, Buffer>;
  model?: Partial<Model>;
  refuse?: (request: ModelRequest) => ModelResult | false;
  config?: string;
  earlier?: readonly LoggedEvent[];
  repository?: InMemoryRound['repository'];
}

async function play(script: Script, options: Options = {}) {
  const { shown = {}, refuse, config = 'review: false', repository } = options;
  const images = Object.entries(shown).map(([name, bytes]) => ({ name, image: imageOf(bytes) }));
  const label = LABEL as Request & { kind: 'issue' };
  const request = { ...label, issue: { ...label.issue, images } };
  const received: RunEvent = { type: 'request.received', position: 1, request };
  const app = new InMemoryRound(script, {
    config,
    repository,
    earlier: options.earlier ?? ([received] as LoggedEvent[]),
  });

  const open = app.base.environment.open.bind(app.base.environment);
  app.base.environment.open = async (...given) => {
    const workspace = await open(...given);
    workspace.sandbox.script = async (_, { args = [] }) =>
      ({
        exitCode: 0,
        stdout: fileAt(args[0]!.replace('/work/', '')),
        stderr: '',
      }) as Awaited<ReturnType<typeof workspace.sandbox.script>>;
    return workspace;
  };
  const scripted = new ScriptedModel(script, app.log.events);
  const refused: ModelRequest[] = [];
  const complete = async (asked: ModelRequest) => {
    const refusal = refuse?.(asked);
    if (refusal) refused.push(asked);
    return refusal || scripted.complete(asked);
  };
  const model = { name: 'scripted', contextTokens: undefined, ...options.model, complete };
  await app.advance({ resources: { ...app.resources, model } });
  const causes = eventsOf(app.log.events, 'images.withheld').map(({ cause }) => cause);
  return { app, requests: scripted.requests, last: scripted.requests.at(-1)!, refused, causes };
}

const SHOWN = { 'bug.png': fileAt('bug.png') };

test("the issue's image goes to each role that is given the issue, and a viewed one only to its viewer", async () => {
  const script = { programmer: [view('plot.png'), FIX], designer: [HAND_IN_PASSING], critic: [NO_FINDINGS] };
  const { requests } = await play(script, { shown: SHOWN, config: '' });
  expect(requests.map((request) => [request.speaker, ...namesIn(request)])).toEqual([
    ['programmer', 'bug.png'],
    ['programmer', 'bug.png', 'plot.png'],
    ['designer', 'bug.png'],
    ['critic', 'bug.png'],
  ]);
  expect(textOf(requests[1]!)).toMatch(/plot.png: PNG image, 256×128, \d+ bytes/);
});

test.each([
  ['wide.png', 'is 9000×128, and a side may have at most 8,000 pixels'],
  ['heavy.png', 'is an image of over 3 MiB'],
  ['program.bin', 'is binary (64 bytes)'],
])('view says why it does not show %s', async (path, why) => {
  const { last } = await play({ programmer: [view(path), FIX] });
  expect(textOf(last)).toContain(`${path} ${why}`);
  expect(namesIn(last)).toEqual([]);
});

describe('limits', () => {
  test("older viewed images give way together, and the issue's stays", async () => {
    const programmer = [view('1', '2', '3', '4'), view('5', '6', '7'), view('8'), view('9'), FIX];
    const { requests, last } = await play({ programmer }, { shown: SHOWN });
    expect(requests.map((request) => namesIn(request).join(' ')).slice(2)).toEqual([
      'bug.png 1 2 3 4 5 6 7',
      'bug.png 8',
      'bug.png 8 9',
    ]);
    expect(textOf(last).match(/removed to make room/g)).toHaveLength(7);
  });

  test('one step cannot fill a request with more bytes than it may hold', async () => {
    const { last } = await play({ programmer: [view('big1', 'big2', 'big3', 'big4', 'big5'), FIX] });
    expect(namesIn(last)).toEqual(['big1', 'big2', 'big3', 'big4']);
    expect(textOf(last)).toMatch(/big5.*\n.*no room/);
  });

  test('a round logs no more than its share of images', async () => {
    const programmer = [...Array.from({ length: 11 }, (_, index) => view(`big${index}`)), FIX];
    const { app, last } = await play({ programmer });
    expect(eventsOf(app.log.events, 'action.finished').filter(({ image }) => image)).toHaveLength(10);
    expect(textOf(last)).toContain('a round may view 30 MiB');
  });

  test('an image that would take over a third of the window is left out', async () => {
    const { last, causes } = await play(
      { programmer: [view('screen.png', 'small'), FIX] },
      { model: { contextTokens: 12_000 } },
    );
    expect(namesIn(last)).toEqual(['small']);
    expect(causes).toEqual(['no-room']);
  });
});

describe('a model that is not given an image is told of it, and goes on', () => {
  const programmer = [view('first'), view('second'), FIX];

  test('when it is known to take none', async () => {
    const { app, requests, last } = await play(
      { programmer },
      { shown: SHOWN, model: { seesImages: false } },
    );
    expect(requests.flatMap(namesIn)).toEqual([]);
    expect(textOf(last).match(/you cannot be shown images/g)).toHaveLength(3);
    expect(app.round.outcome?.kind).toBe('accepted');
  });

  test.each<[string, Options['refuse'], string[]]>([
    ['every image', (request) => namesIn(request).length > 0 && REFUSAL, []],
    ['one damaged image', (request) => namesIn(request).includes('second') && REFUSAL, ['bug.png', 'first']],
    ['a third image', (request) => namesIn(request).length > 2 && REFUSAL, ['bug.png', 'second']],
    ['the size of the body', (request) => namesIn(request).includes('second') && OVERFLOW, ['bug.png']],
  ])('when the server refuses %s', async (_, refuse, left) => {
    const { app, last } = await play({ programmer }, { shown: SHOWN, refuse });
    expect(namesIn(last)).toEqual(left);
    expect(textOf(last)).toMatch(/your server refused it.*The server said: 4/);
    expect(app.round.outcome?.kind).toBe('accepted');
  });
});

test('a refusal that is not over images stops the round, and loses none', async () => {
  const { app, causes } = await play({}, { shown: SHOWN, refuse: () => REFUSAL });
  expect(app.round.outcome).toMatchObject({
    cause: 'model',
    reason: expect.stringContaining('No, thank you'),
  });
  expect(causes).toEqual([]);
});

test("compaction keeps the issue's image and those of the steps that it keeps", async () => {
  const programmer = [view('old'), step(greet('hi')), view('new'), FIX];
  const refuse = (request: ModelRequest) => namesIn(request).length === 3 && OVERFLOW;
  const { app, last, causes } = await play({ programmer }, { shown: SHOWN, refuse });
  expect(eventsOf(app.log.events, 'context.compacted')).toHaveLength(1);
  expect(namesIn(last)).toEqual(['bug.png', 'new']);
  expect(causes).toEqual([]);
});

test('a round that is resumed after any event sends each image once', async () => {
  const script = { programmer: [view('plot.png'), FIX] };
  const shown = { ...SHOWN, 'more.png': fileAt('more.png') };
  const { app } = await play(script, { shown });
  const submitted = eventsOf(app.log.events, 'patch.submitted')[0]!;
  for (let seq = 1; seq < submitted.seq; seq++) {
    const { last } = await play(script, {
      earlier: app.log.events.slice(0, seq),
      repository: app.repository,
    });
    expect([seq, ...namesIn(last)]).toEqual([seq, 'bug.png', 'more.png', 'plot.png']);
  }
});

test('the trace names an image, the page shows it, and redaction alters neither it nor the log', async () => {
  const { app } = await play({ programmer: [view('plot.png'), FIX] }, { shown: SHOWN });
  const all = [imageOf(fileAt('bug.png')).data, imageOf(fileAt('plot.png')).data];
  const start = all[0]!.slice(0, 30);
  const redactor = createRedactor([start]);
  const timeline = new Timeline({ redact: (text) => redactor.text(text), isLive: false });
  for (const event of app.log.events) timeline.add(event);
  const page = runPage(timeline, { isFile: true }).source;
  expect([...page.matchAll(/<img [^>]*;base64,([^"]+)"/g)].map(([, data]) => data)).toEqual(all);

  const trace = traceBlocks(app.round).join('\n');
  expect(trace).toMatch(/From the issue: PNG image[^]*`view plot.png` \(PNG image, 256×128/);
  expect(trace).not.toContain(start);

  const withImages = app.log.events.filter((event) => JSON.stringify(event).includes(start));
  expect(withImages.map(({ type }) => type)).toEqual(['request.received', 'message', 'action.finished']);
  expect(
    withImages.map((event) => redactBySchema(runEventSchema, event, (text) => redactor.text(text))),
  ).toEqual(withImages);
});

test('an image counts against the window before the server has counted it', async () => {
  const { app } = await play({ programmer: [view('screen.png'), FIX] });
  const viewed = app.log.events.findIndex(({ type }) => type === 'action.finished');
  const events = app.log.events.slice(0, viewed + 1);
  const withoutImage = events.map((event) => ({ ...event, image: undefined }));
  expect([nearsWindow(events, 5000, []), nearsWindow(withoutImage, 5000, [])]).toEqual([true, false]);
});

test('an image is charged where the server reports no usage', () => {
  const settings = { name: 'own', api: 'chat', price: { input: 1000, cachedInput: 0, output: 0 } } as const;
  const draft = { text: '', reasoning: '', calls: [], cutOff: false, items: [], usage: {} };
  const usdWith = (images: Image[]) => {
    const messages = [{ role: 'user', text: 'Look.', images }] as const;
    const request = {
      instructions: '',
      actions: [],
      messages,
      cacheKey: '',
      signal: new AbortController().signal,
    };
    return usageOf(draft, request, settings).usd!;
  };
  expect(usdWith([imageOf(png({ width: 1000, height: 750 }))]) - usdWith([])).toBeCloseTo(1);
});
