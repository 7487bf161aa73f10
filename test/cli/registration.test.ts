import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { startGitHub } from '../../src/demo/github/stand-in.ts';
import { startCli } from '../support/cli.ts';
import { freshDataDir } from '../support/database.ts';
import { sample } from '../support/replies.ts';
import { tempDirectory } from '../support/temp.ts';

test('with nothing configured, serve names what is missing and leads to a working App', async () => {
  const github = await startGitHub();
  const cwd = tempDirectory();
  const env = {
    GHE_HOST: github.env.GHE_HOST,
    GHE_PROTOCOL: 'http',
    HOST: '127.0.0.1',
    PORT: '0',
    FIXWRIGHT_PUBLIC_URL: 'https://fixwright.example',
    FIXWRIGHT_DATA_DIR: await freshDataDir(),
    DOCKER_HOST: `unix://${cwd}/absent.sock`,
  };
  const serve = startCli(['serve'], { cwd, env });
  try {
    const [setupUrl, url, key] = await serve.printed(/(http:\S+)\/setup\?key=(\w+)/);
    expect(serve.output.stderr).toMatch(/Missing: .*OPENAI_API_KEY[^]*Missing: .*Docker/);

    const page = await (await fetch(setupUrl)).text();
    expect(page).toContain(`action="${github.url}/settings/apps/new?state=${key}"`);
    const field = /name="manifest" value="(.*)"/.exec(page)![1]!;
    const manifest = JSON.parse(field.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)));
    expect(manifest).toMatchObject({
      public: false,
      hook_attributes: { url: 'https://fixwright.example/api/github/webhooks' },
    });
    expect(manifest.default_permissions).not.toHaveProperty('workflows');

    const code = github.createManifestCode();
    for (const path of ['/', '/setup?key=wrong', `/setup/done?code=${code}`])
      expect((await fetch(url + path)).status).toBe(403);
    expect(await (await fetch(`${manifest.redirect_url}?code=${code}&state=${key}`)).text()).toContain(
      '/installations/new',
    );
    expect(readFileSync(join(cwd, '.env'), 'utf8')).toContain(github.env.WEBHOOK_SECRET);
    expect(statSync(join(cwd, '.env')).mode & 0o077).toBe(0);

    github.webhookUrl = `${url}/api/github/webhooks`;
    const repository = github.createRepository({ files: sample.files });
    await repository.openIssue(sample.issue);
    await repository.label(1, 'agent');
    await github.waitFor(() => repository.botComments(1)[0]?.body.includes('OPENAI_API_KEY'));

    serve.child.kill('SIGTERM');
    expect((await serve.ended).exitCode).toBe(0);
  } finally {
    await github.close();
  }
});
