import { loadSettings } from '../../../src/config/settings.ts';
import { readAddress, readOrganization } from '../../../src/github/setup/registration-form.ts';

const settingsOf = (env = {}) => loadSettings({ envFile: false, env });
const HOOK = '/api/github/webhooks';

describe('the address', () => {
  test.each([
    ['https://a.example', 'https://a.example'],
    [' a.example ', 'https://a.example'],
    ['a.example:8443', 'https://a.example:8443'],
    ['https://a.example/bot/', 'https://a.example/bot'],
    [`https://a.example${HOOK}/`, 'https://a.example'],
    [`http://8.8.4.4/bot${HOOK}#top`, 'http://8.8.4.4/bot'],
  ])('%s gives the public address %s', (typed, publicUrl) => {
    expect(readAddress(typed, settingsOf())).toEqual({ publicUrl, webhookUrl: publicUrl + HOOK });
  });

  test("keeps a proxy's password out of links", () => {
    expect(readAddress('https://hook:secret@a.example/?token=1', settingsOf())).toEqual({
      publicUrl: 'https://a.example',
      webhookUrl: `https://hook:secret@a.example${HOOK}?token=1`,
    });
  });

  test.each(['/', '/hooks'])('reads its own result again, with the webhook at %s', (path) => {
    const settings = settingsOf({ WEBHOOK_PATH: path });
    const address = readAddress('https://a.example/bot', settings);
    expect(address).toEqual({
      publicUrl: 'https://a.example/bot',
      webhookUrl: `https://a.example/bot${path}`,
    });
    expect(readAddress(address.webhookUrl, settings)).toEqual(address);
  });

  test.each(['https://smee.io/channel', 'https://relay.example/own'])('%s is a relay', (relayUrl) => {
    const settings = settingsOf({ WEBHOOK_PROXY_URL: 'https://relay.example/own' });
    expect(readAddress(relayUrl, settings)).toEqual({ relayUrl, webhookUrl: relayUrl });
  });

  test.each([
    ['http://localhost:3000', 'only this machine'],
    ['LOCALHOST.', 'only this machine'],
    ['https://app.localhost', 'only this machine'],
    ['http://127.1:3000', 'only this machine'],
    ['http://[::1]', 'only this machine'],
    ['http://0.0.0.0:3000', 'only this machine'],
    ['http://192.168.1.20:3000', 'a private address'],
    ['https://smee.io/new', 'Open the relay first'],
    ['ftp://a.example', 'Give a web address'],
    ['my server', 'Give a web address'],
    ['', 'Give a web address'],
  ])('refuses "%s"', (typed, problem) => {
    expect(() => readAddress(typed, settingsOf())).toThrow(problem);
  });

  test('may be private for an Enterprise Server', () => {
    const { publicUrl } = readAddress('http://10.0.0.5', settingsOf({ GHE_HOST: 'git.example' }));
    expect(publicUrl).toBe('http://10.0.0.5');
  });
});

describe('the organization', () => {
  test.each([
    'acme',
    ' @acme ',
    'github.com/acme',
    'https://github.com/acme/',
    'https://www.github.com/acme/shop',
    'https://github.com/orgs/acme/people',
    'https://github.com/organizations/acme/settings/apps?page=2',
  ])('"%s" is acme', (typed) => {
    expect(readOrganization(typed, 'https://github.com')).toBe('acme');
  });

  test('may be left out', () => {
    expect(readOrganization(' ', 'https://github.com')).toBe('');
  });

  test.each(['Acme Inc', 'https://gitlab.com/acme', 'https://github.com/', '../acme'])(
    'refuses "%s"',
    (typed) => {
      expect(() => readOrganization(typed, 'https://github.com')).toThrow("Give the organization's name");
    },
  );
});
