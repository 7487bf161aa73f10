// The operator's pages, behind a proxy that adds a prefix to every path.
import { once } from 'node:events';
import { createServer, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Browser, Page } from 'playwright-core';
import { describeWithChromium, startChromium } from '../../support/browser.ts';
import { describeWithPostgres, sharedPostgres, type Databases } from '../../support/postgres.ts';
import { begun, ENDINGS, nextRound, othersPull, paying, reproduced } from './history.ts';
import { failing, type Events } from './logs.ts';
import { startWebRole } from './web-role.ts';

const TOKEN = 'admin-token-0123456789-0123456789';
const PREFIX = '/tools/fixwright';
const DAY_MS = 86_400_000;
const BULK = 53;
/** Its title ends in a NUL, which no column can hold. */
const UNREAD = 'Unread\ufffd';

async function startProxy(target: string): Promise<Server> {
  const proxy = createServer((incoming, response) => {
    const { url = '', method, headers } = incoming;
    if (!url.startsWith(`${PREFIX}/`)) return void response.writeHead(502).end('Outside the prefix');
    const onward = request(target + url.slice(PREFIX.length), { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return proxy;
}

describeWithChromium("the operator's pages", () => {
  describeWithPostgres('behind a prefix', () => {
    let postgres: Databases, browser: Browser, page: Page, proxy: Server, root: string;
    let web: Awaited<ReturnType<typeof startWebRole>>;
    const runs = new Map<string, Awaited<ReturnType<typeof web.addRun>>>();
    const errors: string[] = [];

    const visit = async (path: string) => (await page.goto(root + path))!.status();
    const texts = async (selector: string) =>
      (await page.locator(selector).allTextContents()).map((text) => text.replace(/\s+/g, ' ').trim());
    const titles = () => texts('.runs .head > a');
    // A fetch is far quicker than a visit.
    const titlesAt = (search: string): Promise<string[]> =>
      page.evaluate(`fetch(${JSON.stringify(`${root}/runs?${search}`)}).then((answer) => answer.text()).then((html) =>
        [...new DOMParser().parseFromString(html, 'text/html').querySelectorAll('.runs .head > a')].map((link) => link.text))`);
    const follow = (name: string | RegExp, role: 'link' | 'button' = 'link') =>
      Promise.all([page.waitForEvent('load'), page.getByRole(role, { name, exact: true }).first().click()]);
    async function signIn() {
      await page.getByLabel('Admin token').fill(TOKEN);
      await follow('Sign in', 'button');
    }
    async function add(title: string, ending: Events, subject = {}, daysAgo = 0) {
      const run = await web.addRun(
        [...begun({ title, ...subject }), ...ending],
        Date.now() - daysAgo * DAY_MS,
      );
      runs.set(title, run);
      return run;
    }

    beforeAll(async () => {
      postgres = sharedPostgres();
      const env = { DATABASE_URL: await postgres.createDatabase(), FIXWRIGHT_ADMIN_TOKEN: TOKEN };
      [web, browser] = await Promise.all([startWebRole(env), startChromium()]);
      proxy = await startProxy(web.url);
      root = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${PREFIX}`;
      page = await browser.newPage({ viewport: { width: 360, height: 700 } });
      page.on('pageerror', ({ message }) => errors.push(message));
      page.on(
        'console',
        (message) => /Content.Security/i.test(message.text()) && errors.push(message.text()),
      );
      await visit('/runs');
      await signIn();
    });
    afterAll(async () => {
      await browser.close();
      proxy.close();
      await web.close();
      await postgres.close();
    });
    afterEach(() => expect(errors).toEqual([]));

    test('with no run, both pages say how to start one', async () => {
      for (const path of ['/runs', '/runs/dashboard']) {
        await visit(path);
        expect(await texts('.empty')).toEqual([expect.stringMatching(/^No runs yet.*label/)]);
      }
    });

    describe('with a history', () => {
      beforeAll(async () => {
        const api = { repository: 'acme/api', model: 'model-b' };
        await add('Merged', ENDINGS.merged, { usd: 2 }, 9);
        await add('Closed', ENDINGS.closed);
        await add('Doubted, closed', ENDINGS.doubtedClosed, api);
        await add('Doubted, open', ENDINGS.doubtedOpen, api);
        await add('Follow-up', ENDINGS.failedFollowUp);
        await add('100% Übel', [...failing('limit'), nextRound(), ...failing('limit')], api);
        await add('Unpriced', [...paying(null), ...ENDINGS.unverified], { model: 'local', usd: 0.5 });
        await add('Reproduced', reproduced, { reproduce: true, usd: 20 });
        const fix = begun({ title: 'Reproduced, fixed', usd: 4 }).slice(1);
        await add('Reproduced, fixed', [...reproduced, ...fix, ...ENDINGS.merged], {
          reproduce: true,
          usd: 30,
        });
        await web.addRun(othersPull("Bob's", 40));
        await add('Working', []);
        await (await add('No Docker', [])).setJob('later', { fault: { service: 'Docker' } });
        await (await add('Gone', [])).setJob('later', { fault: { gitHubStatus: 404 } });
        await (await add('Queued', [])).setJob('due');
        const capped = await add('Capped', []);
        await capped.setJob('later');
        const until = new Date(Date.now() + DAY_MS).toISOString();
        await web.store.runQueue.hold(capped.id, {
          scope: 'repository',
          capUsd: 5,
          isUnpriced: false,
          until,
        });
        const unread = await web.store.ensureRun({ repositoryId: '2', issueNumber: 700 });
        await web.store.post(unread, 'label', {
          origin: { owner: 'acme', name: 'api' },
          request: { issue: { title: 'Unread\0' } },
        });
        for (let index = 1; index <= BULK; index++)
          await add(`Bulk ${index}`, failing('stuck'), { repository: 'acme/old', usd: index / 100 }, 40);
      });

      test('search and filters combine, stay in the address, and survive paging', async () => {
        await visit('/runs');
        await page.getByRole('searchbox').fill('bulk');
        await page.getByLabel('Repository').selectOption('acme/old');
        await page.getByLabel('Cause of failure').selectOption({ label: 'The model got stuck' });
        await page.getByLabel('Model').selectOption('model-a');
        await page.getByLabel('Period').selectOption({ label: 'Last 90 days' });
        await follow('Search', 'button');
        await follow(`failed ${BULK}`);
        expect(page.url()).toBe(
          `${root}/runs?q=bulk&repository=acme%2Fold&cause=stuck&model=model-a&state=failed&days=90`,
        );
        expect(await titles()).toHaveLength(50);
        await follow('Older runs');
        expect(await titles()).toEqual(['Bulk 3', 'Bulk 2', 'Bulk 1']);
        expect(await page.getByLabel('Repository').inputValue()).toBe('acme/old');
        expect(await texts('.found p')).toEqual(['53 runs · $14.31']);
        expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth')).toBe(0);
        await page.getByLabel('Period').selectOption({ label: 'Last 7 days' });
        await follow('Search', 'button');
        expect(await texts('.empty h2')).toEqual(['No run matches']);
        await follow('Clear filters');
        expect(page.url()).toBe(`${root}/runs`);

        const odd = '100% Übel';
        const dayOfMerged = new Date(Date.now() - 9 * DAY_MS).toISOString().slice(0, 10);
        for (const [search, expected] of Object.entries({
          'q=üBEL': [odd],
          'q=%25': [odd],
          'q=open+API': ['Doubted, open'],
          'q=%236': [odd],
          'q=acme/shop%236': [],
          'q=https://github.test/acme/api/pull/2/files': ['Doubted, open', 'Doubted, closed'],
          [`q=${encodeURIComponent(runs.get('Closed')!.link)}`]: ['Closed'],
          'issue=700&repository=ACME/api': [UNREAD],
          'cause=limit': [odd, 'Follow-up'],
          'state=failed&days=7': [odd, 'Follow-up'],
          'model=local': ['Unpriced'],
          [`from=${dayOfMerged}&to=${dayOfMerged}`]: ['Merged'],
        }))
          expect([search, await titlesAt(search)]).toEqual([search, expected]);

        await visit('/runs?sort=cost');
        expect((await titles()).slice(0, 3)).toEqual(["Bob's", 'Reproduced, fixed', 'Reproduced']);
        await follow('Cheaper runs');
        expect((await titles()).slice(-3)).toEqual(['Bulk 2', 'Bulk 1', UNREAD]);
      });

      test('the dashboard gives the spend, the causes and the worth of the verdicts', async () => {
        await visit('/runs/dashboard');
        expect(await texts('.tiles dd')).toEqual([
          '16',
          '$106.50 and 110 tokens with no price',
          '50% 2 merged, 2 closed',
          '1.5 on average',
          // $2 and $4 merged, $1 twice closed, $1 failed. No reproduction counts, nor Bob's pull request.
          '$4.50 failures included',
          expect.stringContaining('median of 6'),
        ]);
        expect(await texts('[aria-label="Why runs failed"] li')).toEqual([
          'A limit was reached 2',
          'No test could judge the patch 1',
        ]);
        expect(await texts('[aria-label="By repository"] td:nth-child(-n + 3)')).toEqual([
          ...['acme/shop', '$103.50 and 110 tokens with no price', '12'],
          ...['acme/api', '$3.00', '4'],
        ]);
        expect(await texts('[aria-label="By verdict"] td')).toEqual([
          ...['Clear', '67% likely 21–94%', '2', '1', '1'],
          ...['Doubted', '0% likely 0–79%', '0', '1', '1'],
        ]);
        expect(await page.textContent('main')).toMatch(
          /Too few to compare.* 2 pull requests that are still open/,
        );
        expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth')).toBe(0);
        await follow('$4.50');
        expect(await titles()).toEqual([
          'Reproduced, fixed',
          '100% Übel',
          'Doubted, closed',
          'Closed',
          'Merged',
        ]);
      });

      test.each(['days=14&repository=acme/shop', 'days=90'])(
        'every figure at %s agrees with the list that it leads to',
        async (search) => {
          await visit(`/runs/dashboard?${search}`);
          const links: { label: string; address: string; found: string; rows: number }[] =
            await page.evaluate(`
          Promise.all([...document.querySelectorAll('main a[href^="../runs?"]')].map(async (link) => {
            const address = link.getAttribute('href');
            const html = await ((window.lists ??= {})[address] ??= fetch(address).then((answer) => answer.text()));
            const list = new DOMParser().parseFromString(html, 'text/html');
            const found = list.querySelector('.found p').textContent;
            return { label: link.textContent, address, found, rows: list.querySelectorAll('.runs li').length };
          }))`);
          expect(links.length).toBeGreaterThan(80);
          for (const link of links) {
            const { label, address, found, rows } = link;
            const total = parseInt(found);
            const [merged = 0, closed = 0] =
              /(\d+) PRs? merged, (\d+)/.exec(found)?.slice(1).map(Number) ?? [];
            const figure = /^\d+(?= [a-z]{3,})/.exec(label)?.[0] ?? label.split(/: | (?=\d+$)/).at(-1)!;
            let agrees = total > 0 || figure === '0%';
            if (/sort=cost/.test(address)) agrees = found.includes(label);
            else if (/^\d+$/.test(figure)) agrees = Number(figure) === total;
            else if (/pull=decided/.test(address))
              agrees = figure === `${Math.round((100 * merged) / (merged + closed))}%`;
            expect({ ...link, agrees, rows }).toEqual({ ...link, agrees: true, rows: Math.min(50, total) });
          }
        },
      );

      test("the list, the queue's figure and the dashboard give a run the state that its page gives", async () => {
        const expected = {
          Capped: 'at a daily cap',
          Queued: 'queued',
          Gone: 'GitHub answered 404; will retry',
          'No Docker': 'waiting for Docker',
        };
        await visit('/runs/dashboard');
        expect(await texts('.queue [role=status]')).toEqual([
          'Running. 1 run working, 5 runs in the queue: 1 waiting for Docker, 1 waiting to try again (GitHub answered 404), 1 at a daily cap.',
        ]);
        await follow('5 runs in the queue');
        expect(await titles()).toEqual([UNREAD, ...Object.keys(expected)]);
        expect(await texts('.runs .badge')).toEqual(['queued', ...Object.values(expected)]);
        for (const [title, label] of Object.entries({ ...expected, 'Follow-up': 'follow-up failed' })) {
          await visit(`/runs/${runs.get(title)!.id}`);
          expect((await texts('#run .badge'))[0]).toBe(label);
        }
        expect(await titlesAt('state=working')).toEqual(['Working']);
      });

      test('an action after an expired sign-in says so, and sign-in leads back', async () => {
        await visit('/runs?state=paused');
        await page.context().clearCookies();
        await follow('Pause new work', 'button');
        expect(await texts('[role=alert]')).toEqual([
          expect.stringContaining('expired, so new work was not paused'),
        ]);
        await signIn();
        expect(page.url()).toBe(`${root}/runs?state=paused`);
        expect(await titles()).toEqual([]);
        await follow('Pause new work', 'button');
        expect(await titles()).toEqual([UNREAD, 'Queued', 'Gone', 'No Docker']);
        await follow('Resume', 'button');
        expect(await titles()).toEqual([]);
      });

      test('revoking a link asks first, and says that it is done', async () => {
        const { id, link } = runs.get('Closed')!;
        await visit(`/runs/${id}`);
        await page.getByText('Revoke link…').click();
        expect((await fetch(link)).status).toBe(200);
        await follow('Revoke the link', 'button');
        expect(await page.getByText('The link is revoked').isVisible()).toBe(true);
        expect((await fetch(link)).status).toBe(404);
      });

      test('an odd value gets a result or a plain sentence, and an error page a way back', async () => {
        expect(await visit('/runs/dashboard?days=14&state=nonsense')).toBe(200);
        expect(await texts('.filters [aria-current]')).toEqual(['14 days']);
        expect(await visit('/runs/dashboard?days=-1')).toBe(400);
        expect(await texts('[role=alert]')).toEqual([
          '“-1” is not a number of days from 1 to 3650, so it was ignored.',
        ]);
        await visit('/runs/dashboard?model=');
        expect(await texts('h1')).toEqual(['Dashboard: no model']);
        expect(
          await visit('/runs?state=constructor&issue=99999999999&from=2026-02-30&q=%00&before=x&model=local'),
        ).toBe(400);
        expect(await texts('[role=alert]')).toHaveLength(5);
        expect(await titles()).toEqual(['Unpriced']);

        for (const [path, status] of Object.entries({
          '/nothing/at/all': 404,
          [`/runs/${'0'.repeat(36)}`]: 404,
          [`/runs/${runs.get('Closed')!.id}?after=x`]: 400,
        })) {
          expect(await visit(path)).toBe(status);
          await follow('All runs');
          expect(page.url()).toBe(`${root}/runs`);
        }
      });

      test('a deleted run still counts, without its names, and the list says so', async () => {
        await runs.get('Bulk 1')!.setJob('none');
        expect(await web.store.deleteOld({ days: 1, now: new Date(Date.now() + 2 * DAY_MS) })).toMatchObject({
          runs: 1,
        });
        await visit('/runs?cause=stuck');
        expect(await texts('.found p')).toEqual([
          '53 runs · $14.31 · 1 run deleted for age, and so not listed',
        ]);
        await visit('/runs?repository=acme/old');
        expect(await texts('.found b')).toEqual(['52 runs']);
      });
    });
  });
});
