import { mkdirSync, readFileSync, rmdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from '../../../src/config/env-file.ts';
import { describeWithChromium, startChromium } from '../../support/browser.ts';
import { cli, startCli } from '../../support/cli.ts';
import { freshDataDir } from '../../support/database.ts';
import { startGitHub } from '../../support/github/stand-in.ts';
import { startPrefixProxy } from '../../support/prefix-proxy.ts';
import { sample } from '../../support/replies.ts';
import { tempDirectory } from '../../support/temp.ts';

const HOST = 'fixwright.example';

async function firstStart(extra = {}) {
  const github = await startGitHub();
  const cwd = tempDirectory();
  const env = {
    GHE_HOST: github.env.GHE_HOST,
    GHE_PROTOCOL: 'http',
    HOST: '127.0.0.1',
    PORT: '0',
    FIXWRIGHT_DATA_DIR: await freshDataDir(),
    DOCKER_HOST: `unix://${cwd}/absent.sock`,
    ...extra,
  };
  const serve = startCli(['serve'], { cwd, env });
  const [, url, key] = await serve.printed(/(http:\S+)\/setup\?key=(\w+)/);
  const saved = () =>
    Object.fromEntries(
      parseEnv(readFileSync(join(cwd, '.env'), 'utf8')).entries.map(({ name, value }) => [name, value]),
    );
  return { github, cwd, env, serve, url, key, saved };
}

test('with nothing configured, serve names what is missing, and registers an App without a browser', async () => {
  const { github, cwd, env, serve, url, key, saved } = await firstStart({
    FIXWRIGHT_PUBLIC_URL: `https://${HOST}`,
  });
  try {
    expect(serve.output.stderr).toMatch(/Missing: .*OPENAI_API_KEY[^]*Missing: .*Docker/);
    const page = await (await fetch(`${url}/setup?key=${key}`)).text();
    expect(page).toContain(`action="${github.url}/settings/apps/new?state=${key}"`);
    const field = /name="manifest" value="(.*)"/.exec(page)![1]!;
    const manifest = JSON.parse(field.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)));
    expect(manifest).toMatchObject({
      public: false,
      hook_attributes: { url: `https://${HOST}/api/github/webhooks` },
    });
    expect(manifest.default_permissions).not.toHaveProperty('workflows');

    const code = github.createManifestCode();
    for (const path of ['/', '/setup?key=wrong', `/setup/done?code=${code}`])
      expect((await fetch(url + path)).status).toBe(403);
    const finish = (given = code) => fetch(`${manifest.redirect_url}?code=${given}&state=${key}`);
    expect(await (await finish('stale')).text()).toMatch(/could not be finished[^]*Start again/);
    // With nowhere to save the key, the code is not spent.
    mkdirSync(join(cwd, '.env'));
    expect(await (await finish()).text()).toContain('could not be saved');
    rmdirSync(join(cwd, '.env'));
    for (const answer of await Promise.all([finish(), finish()]))
      expect(await answer.text()).toContain('/installations/new');
    expect(saved()).toMatchObject({ WEBHOOK_SECRET: github.env.WEBHOOK_SECRET });
    expect(statSync(join(cwd, '.env')).mode & 0o077).toBe(0);

    // Whoever finds the key later is not signed in by it, nor shown the token.
    const later = await finish();
    expect(later.headers.get('set-cookie')).toBeNull();
    expect(await later.text()).not.toContain(saved().FIXWRIGHT_ADMIN_TOKEN);
    expect((await fetch(`${url}/setup?checks`)).status).toBe(401);

    const { stdout } = await cli(['doctor'], { cwd, env });
    expect(stdout).toMatch(/^ok +credentials +fixwright, App[^]*^ok +database +Embedded.*running Fixwright/m);
    serve.child.kill('SIGTERM');
    expect((await serve.ended).exitCode).toBe(0);
  } finally {
    await github.close();
  }
});

describeWithChromium('the first start, behind an HTTPS proxy with a path prefix', () => {
  test("leads from the server's address through GitHub's confirmation to the checks and the dashboard", async () => {
    const { github, cwd, env, serve, url, key, saved } = await firstStart();
    let target = url;
    const proxy = await startPrefixProxy('/bot', () => target);
    const address = `https://${HOST}:${proxy.port}/bot`;
    const browser = await startChromium([`--host-resolver-rules=MAP ${HOST} 127.0.0.1`]);
    try {
      const page = await browser.newPage({ ignoreHTTPSErrors: true });
      const check = (name: string) => page.locator(`[data-check="${name}"]`);
      await page.goto(`${address}/`);
      await page.getByLabel('Set-up key').fill(key);
      await page.getByRole('button').click();

      await page.getByLabel('Where GitHub can reach this server').fill('http://localhost:3000');
      await page.getByLabel('Organization').fill('Acme Inc');
      await page.getByRole('button').click();
      await page.getByText('GitHub cannot reach localhost').waitFor();
      await page.getByText("Give the organization's name").waitFor();
      expect(github.submittedManifests).toEqual([]);

      await page.getByLabel('Where GitHub can reach this server').fill(`${address}/`);
      await page.getByLabel('Organization').fill('@acme');
      await page.getByRole('button').click();
      await page.getByRole('button', { name: 'Create GitHub App for acme' }).click();
      expect(github.webhookUrl).toBe(`${address}/api/github/webhooks`);

      await page.getByText('It cannot work yet: 2 checks failed (docker, model)').waitFor();
      expect(await check('docker').innerText()).toMatch(/failed[^]*DOCKER_HOST/);
      expect(await check('model').innerText()).toMatch(/failed[^]*OPENAI_API_KEY/);
      expect(await check('installations').innerText()).toMatch(/to do[^]*installed nowhere/);
      expect(await page.locator('h2').last().innerText()).toBe('Install it, then label an issue');
      expect(await page.getByRole('link', { name: 'Choose repositories' }).getAttribute('href')).toMatch(
        /\/installations\/new$/,
      );
      expect(saved()).toMatchObject({ FIXWRIGHT_PUBLIC_URL: address });

      // The stand-in cannot resolve the proxy's name.
      github.webhookUrl = `${url}/api/github/webhooks`;
      const repository = github.createRepository({ files: sample.files });
      await repository.openIssue(sample.issue);
      await repository.label(1, 'agent');
      const comment = await github.waitFor(() =>
        repository.botComments(1).find(({ body }) => body.includes('OPENAI_API_KEY')),
      );
      expect(comment.body).toContain("Ask the App's operator");
      expect(comment.body).not.toContain("repository's file");
      expect(comment.body).toContain(`${address}/runs/`);
      await check('installations').getByText('Serves').waitFor();

      // A remedy asks for a restart, which the page outlasts.
      serve.child.kill('SIGTERM');
      await page.getByText('Fixwright does not answer').waitFor();
      await serve.ended;
      const again = startCli(['serve'], {
        cwd,
        env: { ...env, OPENAI_BASE_URL: `${github.url}/v1`, FIXWRIGHT_MODEL: 'absent' },
      });
      [, target] = await again.printed(/listening on (\S+)[^]*Dashboard: https:\S+\/bot\/runs\/dashboard/);
      await check('model').getByText('absent').first().waitFor();
      await page.getByRole('button', { name: 'Check again' }).click();
      await page.waitForURL(`${address}/setup`);

      await page.goto(address);
      await page.waitForURL(`${address}/runs/dashboard`);
      await page.getByRole('button', { name: 'Sign out' }).click();
      await page.getByLabel('Admin token').fill(saved().FIXWRIGHT_ADMIN_TOKEN);
      await page.getByRole('button', { name: 'Sign in' }).click();
      await page.getByRole('link', { name: 'Set-up' }).waitFor();
      expect(await page.context().cookies()).toMatchObject([{ secure: true, httpOnly: true }]);
      again.child.kill('SIGTERM');
      await again.ended;
    } finally {
      proxy.close();
      await Promise.all([browser.close(), github.close()]);
    }
  });
});
