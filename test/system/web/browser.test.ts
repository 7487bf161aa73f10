import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, BrowserContextOptions } from 'playwright-core';
import { describeWithChromium, startChromium } from '../../support/browser.ts';
import { cli } from '../../support/cli.ts';
import { png } from '../../support/images.ts';
import { describeWithPostgres, queryOnce, sharedPostgres, type Databases } from '../../support/postgres.ts';
import { tempDirectory } from '../../support/temp.ts';
import { closing, failing, followUp, logged, longStretch, opening, publishing, step } from './logs.ts';
import { startWebRole } from './web-role.ts';

const TOKEN = 'admin-token-0123456789';
const BEARER = { authorization: `Bearer ${TOKEN}` };
const MARKUP = `</pre></title><img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`;
const PASSWORD = 'postgres://app:hunter2hunter2@db/shop';
const DAY_MS = 86_400_000;
const PHONE = { viewport: { width: 360, height: 700 } };

const AWKWARD_LOG = [
  ...opening(MARKUP),
  ...step(
    MARKUP,
    'bash',
    { command: `psql ${PASSWORD} ${'x'.repeat(300)}` },
    `${MARKUP}\n${PASSWORD}\n`.repeat(20),
  ),
  { type: 'from.the.future' },
  ...step('', 'edit', { path: MARKUP, old: 'same\nold', new: `same\nnew\u202e ${PASSWORD}` }, 'Edited.'),
  ...publishing(`${MARKUP} ${PASSWORD}`, 'javascript:alert(1)'),
];

describeWithChromium('the viewer', () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await startChromium()));
  afterAll(() => browser.close());

  async function open(url: string, options: BrowserContextOptions = {}) {
    const page = await browser.newPage(options);
    const [requests, errors] = [[] as string[], [] as string[]];
    page.on('request', (request) => requests.push(request.url()));
    page.on('pageerror', ({ message }) => errors.push(message));
    page.on(
      'console',
      (message) => /Content.Security.Policy/i.test(message.text()) && errors.push(message.text()),
    );
    const response = (await page.goto(url))!;
    const texts = (selector: string) => page.locator(selector).allTextContents();
    const overflow = () => page.evaluate('document.documentElement.scrollWidth - innerWidth');
    return { page, response, requests, errors, texts, overflow };
  }

  async function expectAwkwardLogShown({ page, texts, errors, overflow }: Awaited<ReturnType<typeof open>>) {
    await page.locator('.step summary').first().press('Enter');
    await page.locator('.step details pre', { hasText: MARKUP }).waitFor();
    expect(await page.title()).toBe(`${MARKUP} · Fixwright`);
    expect(await page.locator('main img, main script, a[href^=javascript]').count()).toBe(0);
    expect(await page.content()).not.toMatch(/hunter2|mirror\.internal/);
    expect(await texts('#timeline del')).toEqual(['-old', '--- a comment']);
    expect((await texts('#timeline ins'))[0]).toBe('+new‹U+202E› postgres://app:[redacted]@db/shop');
    expect((await texts('.card.is-proven'))[0]).toMatch(
      /Proven: 1 test[^]*failspasses[^]*a\.sql:2no test[^]*A new lint warning/,
    );
    expect(await texts('.note')).toContain('An event that this version cannot show: from.the.future');
    expect(await texts('#run dd')).toEqual(['model-a', '1', '2', '$0.02', '12 s']);
    expect(await overflow()).toBe(0);
    expect(errors).toEqual([]);
  }

  test('`trace` writes one file that needs nothing else, and names what is wrong with a bad log', async () => {
    const log = join(tempDirectory(), 'run.jsonl');
    const lines = logged(AWKWARD_LOG, Date.now()).map((event) => JSON.stringify(event));
    writeFileSync(log, `${lines.join('\r\n')}\r\n{"type":"torn`);
    const { json } = await cli(['trace', log, '--json']);
    expect(json).toEqual({ html: log.replace('.jsonl', '.html'), rounds: 1, steps: 2 });
    const view = await open(pathToFileURL(json.html).href, { ...PHONE, colorScheme: 'dark' });
    await expectAwkwardLogShown(view);
    expect(await view.page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe(
      'rgb(13, 17, 23)',
    );
    expect(view.requests).toHaveLength(1);

    expect(await cli(['trace', '-'], { input: `${lines[0]}\nnot JSON\n` })).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('Line 2 of - is not an event'),
    });
  });

  describeWithPostgres('served by the web role', () => {
    let postgres: Databases;
    let web: Awaited<ReturnType<typeof startWebRole>>;
    let env: { DATABASE_URL: string };
    beforeAll(() => void (postgres = sharedPostgres()));
    afterAll(() => postgres.close());
    // A run's figures outlive it, so each test has a database of its own.
    beforeEach(async () => {
      env = { DATABASE_URL: await postgres.createDatabase() };
      web = await startWebRole({ ...env, FIXWRIGHT_ADMIN_TOKEN: TOKEN });
    });
    afterEach(async () => {
      await Promise.all(browser.contexts().map((context) => context.close()));
      await web.close();
    });
    const statusOf = async (url: string, init?: RequestInit) =>
      (await fetch(url, { redirect: 'manual', ...init })).status;

    test('an image is fetched when its step is unfolded, and fits a phone', async () => {
      const data = png({ tail: randomBytes(2 ** 20) }).toString('base64');
      const image = { mediaType: 'image/png', width: 256, height: 128, data } as const;
      const viewing = step('', 'view', { path: 'plot.png' }, 'plot.png');
      const run = await web.addRun([
        ...opening('A plot'),
        ...viewing.map((event) => (event.type === 'action.finished' ? { ...event, image } : event)),
      ]);
      const { page, errors, overflow } = await open(run.link, PHONE);
      expect(await page.locator('main img').count()).toBe(0);
      await page.locator('.step summary', { hasText: 'PNG image, 256×128' }).press('Enter');
      await page.locator('main img').waitFor();
      const drawnWidth = 'document.images[0].decode().then(() => document.images[0].naturalWidth)';
      expect(await page.evaluate(drawnWidth)).toBe(256);
      expect(await overflow()).toBe(0);
      expect(errors).toEqual([]);
    });

    test("a link shows its own run as text, with a comment's redaction, and opens nothing else", async () => {
      const [run, other] = [await web.addRun(AWKWARD_LOG), await web.addRun(opening('Other'))];
      const view = await open(run.link, PHONE);
      await expectAwkwardLogShown(view);
      expect(view.requests.filter((url) => !url.startsWith(run.link))).toEqual([]);
      expect(await view.page.locator('form').count()).toBe(0);
      expect(view.response.headers()).toMatchObject({
        'referrer-policy': 'no-referrer',
        'cache-control': 'no-store',
        'content-security-policy': expect.stringMatching(
          /^default-src 'none'(?!.*unsafe).*frame-ancestors 'none'/,
        ),
      });

      const { search } = new URL(run.link);
      const paths = [
        `/runs/${other.id}${search}`,
        `/runs/${run.id}?key=&event=6`,
        `/runs/${run.id}`,
        `/runs${search}`,
        `/runs/dashboard${search}`,
        `/metrics${search}`,
        `/runs/${run.id}${search}&after=x`,
      ];
      expect(await Promise.all(paths.map((path) => statusOf(web.url + path)))).toEqual([
        404, 404, 401, 401, 401, 401, 400,
      ]);
      expect(await statusOf(other.link, { method: 'POST', body: 'do=stop' })).toBe(401);

      const closed = await startWebRole(env);
      const asOperator = { headers: { authorization: 'Bearer undefined' } };
      const statuses = await Promise.all(
        ['/runs', '/runs/dashboard', '/metrics', `/runs/${run.id}`, `/runs/${run.id}${search}`].map((path) =>
          statusOf(closed.url + path, asOperator),
        ),
      );
      await closed.close();
      expect(statuses).toEqual([403, 403, 403, 403, 200]);
    });

    test('guesses at a short token are limited by whichever way they come, and lock out no session or link', async () => {
      const run = await web.addRun(opening('Open'));
      const signIn = (url: string, token: string) =>
        fetch(`${url}/runs`, { method: 'POST', body: `do=sign-in&token=${token}`, redirect: 'manual' });
      async function afterGuesses(token: string) {
        const { url, close } = await startWebRole({ ...env, FIXWRIGHT_ADMIN_TOKEN: token });
        const cookie = (await signIn(url, token)).headers.get('set-cookie')!.split(';')[0]!;
        const bearer = (given: string) => ({ headers: { authorization: `Bearer ${given}` } });
        for (let again = 0; again < 25; again++)
          expect(await statusOf(`${url}/metrics`, bearer('stale'))).toBe(401);
        for (let guess = 0; guess < 7; guess++) {
          await signIn(url, `form${guess}`);
          await statusOf(`${url}/metrics`, bearer(`header${guess}`));
          await statusOf(`${url}/runs`, { headers: { cookie: `${cookie}${guess}` } });
        }
        const statuses = [
          (await signIn(url, token)).status,
          await statusOf(`${url}/runs`, bearer(token)),
          await statusOf(`${url}/metrics`, bearer(token)),
          await statusOf(`${url}/runs`, { headers: { cookie } }),
          await statusOf(run.link.replace(web.url, url)),
        ];
        await close();
        return statuses;
      }
      expect(await afterGuesses('short')).toEqual([429, 429, 429, 200, 200]);
      expect(await afterGuesses(TOKEN.repeat(2))).toEqual([303, 200, 200, 200, 200]);
    });

    test("a run of 1,000 steps leaves its outputs on the server, and grows without taking the reader's place", async () => {
      const [reply, result] = step('One more.', 'bash', { command: 'npm test' }, 'All passed.');
      const run = await web.addRun([...opening('Long'), ...longStretch(999), reply!]);
      const { page, response, texts, errors } = await open(run.link);
      expect(await response.text()).not.toContain('line 100');
      const last = page.locator('.step').last();
      expect(await last.textContent()).toMatch(/Step 1000programmer[^]*One more[^]*npm testRunning…/);

      await last.focus();
      await page.keyboard.press('k');
      await page.keyboard.press('o');
      const output = page.locator('details[open] > pre:not([data-event])');
      expect(await output.first().textContent()).toContain('step 999, line 100');

      const update = page.waitForResponse(
        (answer) => answer.status() === 200 && answer.url().includes('after='),
      );
      await run.append([result!, ...publishing()]);
      expect((await (await update).text()).match(/class="step"/g)).toHaveLength(1);
      await page.locator('#run .is-open').waitFor();
      expect(await last.textContent()).toContain('All passed.');
      expect(await page.locator('.step').count()).toBe(1000);
      expect((await texts('li:focus details[open]'))[0]).toContain('step 999, line 100');
      expect((await texts('.round'))[0]).toContain('1,000 steps · $10.00');

      await page.locator('a[href="#end"]').press('Enter');
      await run.append([...followUp.slice(0, 1), ...longStretch(10)]);
      await page.locator('.round', { hasText: '10 steps' }).waitFor();
      expect((await page.locator('#end').boundingBox())?.y).toBeLessThan(page.viewportSize()!.height);
      expect(errors).toEqual([]);
    });

    test('the dashboard says what has got worse since the week before, and only that', async () => {
      const work = step('', 'bash', { command: 'true' }, '', 1);
      for (const [daysAgo, ending] of [
        ...Array(5).fill([8, [...publishing(), closing(true)]]),
        ...Array(5).fill([1, [...publishing(), closing(true)]]),
        ...Array(3).fill([1, publishing()]),
        [1, failing('stuck')],
        ...Array(2).fill([6, [...publishing(), closing(false)]]),
      ])
        await web.addRun([...opening('One'), ...work, ...ending], Date.now() - daysAgo * DAY_MS);
      const { texts } = await open(`${web.url}/runs/dashboard?days=90`, { extraHTTPHeaders: BEARER });
      expect(await texts('h2 + .facts dd')).toEqual([
        '9% the week before: 0%',
        '71% worsethe week before: 100%',
        '1.0 the week before: 1.0',
        '$1.60 worsethe week before: $1.00',
        '9.0 s the week before: 9.0 s',
      ]);
    });

    test('the operator signs in, reads figures that follow the logs, and revokes a link', async () => {
      const work = (usd: number | null) => step('', 'bash', { command: 'true' }, '', usd);
      const earlier = Date.now() - 10 * DAY_MS;
      await web.addRun([...opening('One'), ...work(1), ...publishing(), closing(true)], earlier);
      await web.addRun([...opening('Two'), ...work(2), ...publishing(), closing(false)]);
      await web.addRun([...opening('Three'), ...work(3), ...failing('limit')]);
      await web.addRun([...opening(MARKUP, MARKUP), ...work(null), ...failing('stuck')]);
      const late = await web.addRun([...opening('Five'), ...work(4), ...publishing()]);

      const { page, texts, requests, errors, overflow } = await open(`${web.url}/runs`, PHONE);
      const signIn = async (token: string) => {
        await page.getByLabel('Admin token').fill(token);
        await page.keyboard.press('Enter');
      };
      await signIn('wrong');
      await page.getByRole('alert').waitFor();
      await signIn(TOKEN);
      await page.locator('.runs').waitFor();
      expect(await texts('.runs .badge')).toEqual(['PR open', 'failed', 'failed', 'PR closed', 'merged']);
      expect(await overflow()).toBe(0);

      // Were a log read a second time, the figures would lose what these events held.
      await queryOnce(
        env.DATABASE_URL,
        `UPDATE fixwright.events SET body = '' WHERE run_id <> $1 OR seq = 5`,
        [late.id],
      );
      await late.append([{ type: 'damaged' }, ...followUp, closing(true)]);
      await queryOnce(env.DATABASE_URL, `UPDATE fixwright.events SET body = '' WHERE type = 'damaged'`);
      await page.goto(`${web.url}/runs/dashboard`);
      expect(await texts('.tiles dd > a')).toEqual(['5', '$10.00', '67%', '1.5', '$5.00', '9.0 s']);
      expect(await texts('[aria-label="By model"] td')).toEqual([
        ...['model-a', '$10.00', '4', '25%', '67%', '1.5', '$5.00', '9.0 s'],
        ...[MARKUP, '110 tokens with no price', '1', '100%', '–', '–', '–', '–'],
      ]);
      expect(await texts('.shares li')).toEqual([
        ...['merged 2', 'PR closed 1', 'failed 2'],
        ...['A limit was reached 1', 'The model got stuck 1'],
      ]);
      expect((await texts('figure:has-text("Merge rate") circle')).map((label) => label.slice(12))).toEqual([
        ...Array(7).fill('model-a: 100%'),
        'model-a: 50%',
      ]);
      expect(await texts('dd .badge')).toEqual([]);
      expect(await overflow()).toBe(0);
      await page.goto(`${web.url}/runs/dashboard?days=7&model=model-a`);
      expect(await texts('.tiles dd > a')).toEqual(['3', '$9.00', '50%', '2.0', '$9.00', '9.0 s']);
      const metrics = await (await fetch(`${web.url}/metrics`, { headers: BEARER })).text();
      expect(metrics.split('\n')).toEqual(
        expect.arrayContaining([
          'fixwright_runs{state="merged",model="model-a"} 2',
          'fixwright_failed_rounds_total{cause="limit"} 1',
          'fixwright_cost_usd_total 10',
          'fixwright_tokens_total{kind="cached"} 200',
          'fixwright_summaries_current 1',
        ]),
      );

      const run = await web.addRun(opening('Six'));
      const [cookie] = await page.context().cookies();
      expect(cookie).toMatchObject({ httpOnly: true, sameSite: 'Lax' });
      await page.goto(run.link);
      const csrf = await page.locator('.controls [name=csrf]').inputValue();
      const post = (body: string, more = {}) =>
        statusOf(run.link, {
          method: 'POST',
          body,
          headers: { cookie: `${cookie!.name}=${cookie!.value}`, ...more },
        });
      expect(await post('do=revoke')).toBe(403);
      expect(await post(`do=revoke&csrf=${csrf}`, { 'sec-fetch-site': 'cross-site' })).toBe(403);
      expect(await post(`do=revoke&csrf=${csrf}`, { cookie: `${cookie!.name}=9${cookie!.value}` })).toBe(401);
      expect(await post(`do=retry&csrf=${csrf}`)).toBe(409);
      expect(await statusOf(run.link)).toBe(200);
      await page.getByText('Revoke link…').click();
      await page.getByRole('button', { name: 'Revoke the link' }).click();
      await page.waitForURL(`${web.url}/runs/${run.id}?revoked`);
      expect(await statusOf(run.link)).toBe(404);
      await page.getByRole('button', { name: 'Stop' }).click();
      await page.getByText('Sent.').waitFor();
      await run.append(failing('cancelled'));
      await page.getByRole('button', { name: 'Retry' }).waitFor();
      await page.getByRole('button', { name: 'Sign out' }).click();
      await page.getByLabel('Admin token').waitFor();
      expect([...requests, cookie!.value].filter((text) => text.includes(TOKEN))).toEqual([]);
      expect(errors).toEqual([]);
    });
  });
});
