import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from 'playwright-core';
import type { ShownEvent } from '../../../src/events/shown-event.ts';
import { runPage } from '../../../src/web/view/run-page.ts';
import { Timeline } from '../../../src/web/view/timeline.ts';
import { describeWithChromium, startChromium } from '../../support/browser.ts';
import { describeWithPostgres, sharedPostgres, type Databases } from '../../support/postgres.ts';
import { tempDirectory } from '../../support/temp.ts';
import { LOGS } from './endings.ts';
import { failing, followUp, logged, longStretch, opening, publishing } from './logs.ts';
import { startWebRole } from './web-role.ts';

const TOKEN = 'admin-token-0123456789';
const PHONE = { width: 360, height: 700 };
const UNDER_WAY = [...opening('Under way'), ...longStretch(1).slice(0, 1)];

describeWithChromium("a run's page", () => {
  describeWithPostgres('on a phone', () => {
    let browser: Browser;
    let postgres: Databases;
    let web: Awaited<ReturnType<typeof startWebRole>>;
    let page: Page;
    const errors: string[] = [];
    beforeAll(async () => {
      postgres = sharedPostgres();
      browser = await startChromium();
      web = await startWebRole({
        DATABASE_URL: await postgres.createDatabase(),
        FIXWRIGHT_ADMIN_TOKEN: TOKEN,
      });
      page = await (await browser.newContext({ viewport: PHONE, reducedMotion: 'reduce' })).newPage();
      page.on('pageerror', ({ message }) => errors.push(message));
      // The page polls by its own timers, which `poll` then moves on.
      await page.clock.install();
    });
    afterEach(async () => {
      await page.context().clearCookies();
      expect(errors).toEqual([]);
    });
    afterAll(async () => {
      await browser.close();
      await web.close();
      await postgres.close();
    });

    const text = (selector: string) => page.locator(selector).innerText();
    const button = (name: string) => page.getByRole('button', { name, exact: true });
    async function poll(selector: string, hasText: string | RegExp) {
      await page.clock.fastForward(5000);
      await page.locator(selector, { hasText }).waitFor();
    }
    async function signIn(link: string) {
      await page.goto(link);
      await page.getByRole('link', { name: 'Sign in' }).click();
      await page.getByLabel('Admin token').fill(TOKEN);
      await page.keyboard.press('Enter');
      await button('Stop').waitFor();
    }

    test.each<[keyof typeof LOGS, string, RegExp, string[]]>([
      ['fix', 'PR open', /^Pull request #2\s+The whole change at bbbbbbb[^]*Proven: 1 test/, ['fixed']],
      ['merged', 'merged', /^Pull request #2 merged[^]*Proven/, ['fixed']],
      [
        'relabelled',
        'PR open',
        /^Pull request #3(?![^]*Proven)[^]*Passing, not proven[^]*#2, was closed/,
        ['second'],
      ],
      [
        'failedAfterClosing',
        'failed',
        /^The project could not be set up(?![^]*Proven)[^]*#2, was closed/,
        [],
      ],
      [
        'droppedRevision',
        'PR open',
        /Doubted[^]*A refund still[^]*Proven[^]*this is the earlier patch/,
        ['kept'],
      ],
      ['followUp', 'PR open', /change at ccccccc[^]*Proven[^]*The whole diff · 2 files/, ['fixed', 'more']],
      [
        'olderFollowUp',
        'PR open',
        /does not hold the whole diff[^]*Commit bbbbbbb[^]*Commit ccccccc/,
        ['fixed', 'more'],
      ],
      [
        'failedFollowUp',
        'follow-up failed',
        /left-pad[^]*as it was[^]*Next: Set[^]*Pull request #2[^]*Proven/,
        ['fixed'],
      ],
      [
        'unverified',
        'unverified',
        /Next: Comment \/agent publish[^]*not published[^]*Unverified/,
        ['untested'],
      ],
      [
        'withheld',
        'patch withheld',
        /\/agent publish[^]*not published[^]*A refund still[^]*Proven/,
        ['doubted'],
      ],
      ['question', 'waiting for a maintainer', /Who gets the odd cent\?\s+Next: Reply on #1/, []],
      ['reproduction', 'answered', /^Reproduced on main at aaaaaaa[^]*3 runs of 3[^]*\/agent fix/, ['test']],
      [
        'verification',
        'PR rejected',
        /^Pull request #7\s+The whole change at eeeeeee[^]*Rejected/,
        ['theirs'],
      ],
      ['mergedAfterVerification', 'PR rejected, then merged', /^Pull request #7 merged/, ['theirs']],
      ['unverifiedPush', 'failed', /#7[^]*Its head fffffff has no verdict[^]*Rejected/, ['theirs']],
      [
        'closedContinuation',
        'failed',
        /Pull request #7\s+The whole change at eeeeeee(?![^]*Proven)[^]*#8, was closed/,
        ['theirs'],
      ],
      [
        'backport',
        'PR open',
        /^Pull request #4[^]*leaves out \.github\/workflows\/ci\.yml[^]*Proven/,
        ['carried'],
      ],
    ])('opens with the outcome: %s', async (name, state, outcome, added) => {
      await page.goto((await web.addRun(LOGS[name])).link);
      expect(await text('.state')).toBe(state);
      expect(await text('#outcome')).toMatch(outcome);
      expect(await page.locator('#outcome ins').allInnerTexts()).toEqual(added.map((line) => `+${line}`));
      expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth')).toBe(0);
      if (name === 'droppedRevision')
        expect(await text('#timeline li:has(ins:text("discarded"))')).toMatch(
          /^A revision that was discarded/,
        );
    });

    test("has a long failed run's error and remedy on its first screen", async () => {
      await page.goto((await web.addRun(LOGS.failed)).link);
      const bottomOf = async (selector: string) => {
        const { y, height } = (await page.locator(selector).boundingBox())!;
        return y + height;
      };
      expect(await text('#outcome .output')).toMatch(/left-pad@9$/);
      expect(await bottomOf('#outcome .output pre')).toBeLessThanOrEqual(await bottomOf('#outcome .output'));
      expect(await bottomOf('#outcome .next')).toBeLessThan(PHONE.height);
    });

    test.each<[keyof typeof LOGS, RegExp]>([
      ['solved', /patch ready[^]*The patch[^]*Proven[^]*\+local[^]*Timeline/],
      ['unsolved', /failed[^]*left-pad[^]*then run this again[^]*Timeline/],
      ['interrupted', /^(?![^]*Running…)[^]*interrupted[^]*The log ends before the run does[^]*No result/],
    ])("of `solve`'s trace file: %s", async (name, expected) => {
      const timeline = new Timeline({ redact: (given) => given, isLive: false });
      for (const event of logged(LOGS[name], 0)) timeline.add(event as ShownEvent);
      const path = join(tempDirectory(), 'trace.html');
      writeFileSync(path, runPage(timeline, { isFile: true }).source);
      await page.goto(pathToFileURL(path).href);
      expect(await text('main')).toMatch(expected);
    });

    test('breaks the names in a proof only between their words', async () => {
      const name = 'tests/billing/test_splitting.py::TestRemainders::test_shares_add_up_to_the_bill';
      await page.goto((await web.addRun([...opening('Long names'), ...publishing(name)])).link);
      const linesByWord = await page.evaluate<number[]>(`
        [...document.querySelectorAll('#outcome td code')].flatMap((code) => [...code.childNodes])
          .filter((node) => node.nodeType === Node.TEXT_NODE)
          .map((word) => { const range = new Range(); range.selectNode(word); return range.getClientRects().length; })`);
      expect(linesByWord.length).toBeGreaterThan(10);
      expect(new Set(linesByWord)).toEqual(new Set([1]));
      expect(await page.evaluate(`document.querySelector('#outcome .scroll').scrollWidth`)).toBeLessThan(
        PHONE.width,
      );
    });

    test('follows what the run waits for, and then its outcome', async () => {
      const run = await web.addRun(UNDER_WAY);
      const { runQueue, statuses, summaries } = web.store;
      await page.goto(run.link);
      expect(await text('.step')).toContain('Running…');
      async function expectStatus(name: string, label: string, explanation: string) {
        await poll('.state', label);
        expect(await text('#activity')).toContain(explanation);
        expect(await text('.step')).not.toContain('Running…');
        await summaries.catchUp();
        expect((await statuses.unsettled()).find(({ runId }) => runId === run.id)?.status.name).toBe(name);
      }

      await run.append([{ type: 'round.waiting', service: 'Docker' }]);
      await expectStatus('outage', 'waiting for Docker', 'goes on by itself');
      await run.append([{ type: 'setup.progressed', stage: 'image' }]);
      await poll('.state', 'working');
      expect(await text('#activity')).not.toContain('Docker');
      await run.setJob('later', { fault: { service: 'the model' } });
      await expectStatus('outage', 'waiting for the model', 'the model, which is not available');
      await run.setJob('later', { fault: { gitHubStatus: 403 } });
      await expectStatus('retrying', 'GitHub answered 403', 'tried again by itself');
      const until = new Date(Date.now() + 3_600_000).toISOString();
      await runQueue.hold(run.id, { scope: 'repository', capUsd: 5, isUnpriced: false, until });
      await run.setJob('later');
      await expectStatus('capped', 'at a daily cap', 'daily cap of $5.00');
      await runQueue.setPaused(true);
      await run.setJob('due');
      await expectStatus('paused', 'paused', 'Place 1 in the queue');
      await runQueue.setPaused(false);
      await run.setJob('none');
      await expectStatus('interrupted', 'interrupted', 'installing it again');
      await run.append([{ type: 'round.waiting', service: 'GitHub' }]);
      await expectStatus('interrupted', 'no access to the repository', 'uninstalled or suspended');

      await run.append(publishing());
      await poll('#outcome', 'Proven');
      expect([await text('.state'), await text('#activity')]).toEqual(['PR open', '']);
      const update = page.waitForResponse((answer) => answer.status() === 200);
      await run.append([{ type: 'request.dismissed', requestIds: ['x'], reason: 'it is late' }]);
      await poll('#timeline', 'it is late');
      expect(await (await update).text()).not.toContain('id="outcome"');
    });

    test('does not blame a command when the App lost the repository before the first round', async () => {
      const run = await web.addRun(UNDER_WAY.slice(0, 1));
      await run.setJob('none');
      await page.goto(run.link);
      expect(await text('#run')).toMatch(/has not begun\s+interrupted[^]*loses the repository/);
    });

    test('stops looking live while the server is away, and once its link is revoked', async () => {
      const run = await web.addRun(UNDER_WAY);
      await page.goto(run.link);
      const prefix = () =>
        page.evaluate(`getComputedStyle(document.querySelector('.state'), '::before').content`);
      async function expectNotLive(notice: string) {
        await poll('#connection', notice);
        expect((await page.locator('#connection').boundingBox())?.y).toBeLessThan(100);
        expect(await prefix()).toContain('Last seen');
        expect(await text('.step')).not.toContain('Running…');
      }
      await page.context().setOffline(true);
      await expectNotLive('the server cannot be reached');
      await page.context().setOffline(false);
      await page.clock.fastForward(5000);
      await page.getByText('Running…').waitFor();
      expect([await prefix(), await text('#connection')]).toEqual(['none', '']);
      await web.store.views.replaceKey(run.id);
      await expectNotLive('revoked');
    });

    test('leads to the sign-in, asks before it revokes, and says when the sign-in has ended', async () => {
      const run = await web.addRun(UNDER_WAY);
      await signIn(run.link);
      await button('Revoke link…').click();
      await button('Cancel').click();
      expect((await fetch(run.link)).status).toBe(200);
      await button('Revoke link…').click();
      await button('Revoke the link').click();
      await page.getByText('The link is revoked').waitFor();
      expect((await fetch(run.link)).status).toBe(404);
      const shared = await page.getByRole('link', { name: 'Link to share' }).getAttribute('href');
      expect((await fetch(new URL(shared!, page.url()))).status).toBe(200);

      await page.context().clearCookies();
      await poll('#connection', 'your sign-in has ended');
      await page.getByRole('link', { name: 'Sign in again' }).click();
      await page.getByLabel('Admin token').waitFor();
    });

    test('never puts Retry where Stop was, and refuses a command about an earlier round', async () => {
      const run = await web.addRun(UNDER_WAY);
      await signIn(run.link);
      const places = () => Promise.all([button('Stop').boundingBox(), button('Retry').boundingBox()]);
      const before = await places();
      await run.append(failing('limit'));
      await poll('.state', 'failed');
      expect(await places()).toEqual(before);
      expect([await button('Stop').isEnabled(), await button('Retry').isEnabled()]).toEqual([false, true]);

      // The page hears nothing of a second round, which someone else asked for, and which failed too.
      await page.route(/after=/, (route) => route.fulfill({ status: 204 }));
      await run.append([followUp[0]!, ...failing('stuck')]);
      await button('Retry').click();
      await page.getByText('Nothing was done: a round has ended').waitFor();
      expect(await text('#outcome')).toContain('The model got stuck');
      await run.append([followUp[0]!]);
      await button('Retry').click();
      await page.getByText('There is nothing to retry').waitFor();
      await page.unrouteAll();
    });
  });
});
