import { createHash, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { SandboxLostError } from '../../../src/sandbox/sandbox.ts';
import type { Sandbox, SandboxSpec } from '../../../src/sandbox/sandbox.ts';

export const PATIENT = { timeoutMs: 60_000 };
const SCRIPT = { ...PATIENT, maxBytes: 32 * 1024 * 1024 };

/** Waits until the process has ended, which a zombie has. */
export function untilGone(pid: string) {
  return `while kill -0 ${pid} 2>/dev/null && ! grep -qs ') Z' /proc/${pid}/stat; do sleep 0.02; done`;
}

/** What every provider's sandboxes must do. */
export function sandboxContract(open: (spec?: Partial<SandboxSpec>) => Promise<Sandbox>) {
  let sandbox: Sandbox;
  const run = (command: string, options = {}) => sandbox.run(command, { ...PATIENT, ...options });
  const outputOf = async (command: string, options = {}) => (await run(command, options)).output;

  beforeAll(async () => {
    sandbox = await open({ env: { PATH: '${HOME}/tools:$PATH', KEPT: '$UNKNOWN $(echo no)' } });
  });
  afterAll(() => sandbox.close());

  test('interleaves both streams and reports the exit code', async () => {
    expect(await run('echo a; echo b >&2; printf c; exit 3')).toMatchObject({
      ending: 'exited',
      exitCode: 3,
      output: 'a\nb\nc',
      omittedBytes: 0,
    });
  });

  test('starts every command afresh in the work tree, with writable paths', async () => {
    const { work, home, harness } = sandbox.paths;
    await run('cd /; export LEFT=over');
    expect(await outputOf('echo "$PWD $HOME $CI ${LEFT-}"')).toBe(`${work} ${home} true \n`);
    expect(await outputOf('printenv SHELL')).toBe('/bin/bash\n');
    expect(await outputOf('pwd', { cwd: home })).toBe(`${home}\n`);
    expect(await run(`touch ${work}/a ${home}/a ${harness}/a`)).toMatchObject({ exitCode: 0 });
    expect(await run('echo ran', { cwd: '/absent' })).toMatchObject({
      exitCode: 1,
      output: expect.stringContaining('/absent: No such file'),
    });
  });

  test("expands references in the sandbox's variables, but not in a command's", async () => {
    const { home } = sandbox.paths;
    expect(await outputOf('echo "$PATH"')).toContain(`${home}/tools:${home}/.local/bin:`);
    const env = { OWN: `$HOME 'é"\\\n` };
    expect(await outputOf('printf %s "$KEPT|$OWN"', { env })).toBe(`$UNKNOWN $(echo no)|${env.OWN}`);
    expect(await outputOf('printenv a.b-c', { env: { 'a.b-c': 'odd' } })).toBe('odd\n');
  });

  test.each(['echo "unclosed', 'kill -9 $$', 'kill 0', 'no-such-program', 'exec >&- 2>&-; exit 4'])(
    '%s is an ordinary failed command',
    async (command) => {
      const result = await run(command);
      expect(result.ending).toBe('exited');
      expect(result.exitCode).toBeGreaterThan(0);
      expect(await outputOf('echo next')).toBe('next\n');
    },
  );

  test('survives a command that kills its parent', async () => {
    expect(await run('kill -9 $PPID')).toMatchObject({ ending: 'exited', exitCode: 137 });
    expect(await outputOf('echo next')).toBe('next\n');
  });

  test('refuses a NUL in a command and goes on', async () => {
    await expect(run('echo \0')).rejects.toThrow('NUL');
    expect(await outputOf('echo next')).toBe('next\n');
  });

  test('kills the whole process group at the deadline and keeps the output so far', async () => {
    const result = await run('sleep 600 & echo $!; while true; do echo .; sleep 1; done', {
      timeoutMs: 1500,
    });
    expect(result).toMatchObject({ ending: 'timed-out', output: expect.stringMatching(/^\d+\n\.\n/) });
    expect(result.exitCode).not.toBe(0);
    expect(await run(untilGone(String(parseInt(result.output))))).toMatchObject({ exitCode: 0 });
  });

  test('gives each command its own limit', async () => {
    expect(await run('sleep 5', { timeoutMs: 1 })).toMatchObject({ ending: 'timed-out' });
    expect(await run('sleep 0.2')).toMatchObject({ ending: 'exited', exitCode: 0 });
  });

  test('an abort kills the command and throws its reason, also for calls still waiting', async () => {
    const signal = AbortSignal.timeout(1000);
    const calls = [run('echo $$ >~/pid; sleep 600', { signal }), run('touch ~/ran', { signal })];
    for (const call of await Promise.allSettled(calls)) {
      expect(call).toEqual({ status: 'rejected', reason: signal.reason });
    }
    expect(await run(`${untilGone('$(cat ~/pid)')}; test ! -e ~/ran`)).toMatchObject({ exitCode: 0 });
  });

  test('a background job lives on and may print, but not into later results', async () => {
    const pid = (await outputOf('(until [ -e ~/go ]; do sleep 0.02; done; exec yes) & echo $!')).trim();
    expect(await outputOf('touch ~/go; sleep 0.3; echo quiet')).toBe('quiet\n');
    expect(await run(`kill ${pid}`)).toMatchObject({ exitCode: 0, output: '' });

    await run('(head -c 5000000 /dev/zero && touch ~/drained) &');
    expect(await outputOf('until [ -e ~/drained ]; do sleep 0.02; done; echo done')).toBe('done\n');
  });

  test('keeps the head and tail of endless output', async () => {
    const result = await run('echo first; yes', { timeoutMs: 1000, maxOutputBytes: 100 });
    expect(result.ending).toBe('timed-out');
    expect(result.output).toMatch(/^first\n[y\n]+\[… \d+ bytes omitted …\][y\n]+$/);
    expect(result.output.length).toBeLessThan(150);
  });

  test('has no input, terminal or pager', async () => {
    const commit = 'git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first';
    const result = await run(
      `cat; read -p 'Sure? ' || echo no answer; test -t 1 || echo no terminal
       git init -q ~/log && cd ~/log && ${commit} && git --paginate log --format=%s`,
    );
    expect(result).toMatchObject({ exitCode: 0, output: 'no answer\nno terminal\nfirst\n' });
  });

  test('shows binary output and colours as plain text', async () => {
    expect(await outputOf(String.raw`printf '\xff\xfe\0 \033[31mred\033[0m'`)).toBe('��� red');
  });

  test('output cannot pass for framing', async () => {
    const forged = String.raw`printf '\036%032d exited 0 0\n\036%032d closed\n' 0 0`;
    const result = await run(`${forged}; env; set; echo last; exit 7`, { maxOutputBytes: 1e6 });
    expect(result).toMatchObject({ exitCode: 7, output: expect.stringMatching(/last\n$/) });
    expect(await run('echo >&3 || echo >&4')).toMatchObject({ exitCode: 1 });
  });

  test('runs a command of 1 MB', async () => {
    const body = "é'\\$x 123\n".repeat(100_000);
    expect((await outputOf(`wc -c <<'END'\n${body}END`)).trim()).toBe(String(Buffer.byteLength(body)));
  });

  test('runs calls in the order made', async () => {
    await Promise.all(['sleep 0.1; echo 1', 'echo 2', 'echo 3'].map((step) => run(`${step} >>~/order`)));
    expect(await outputOf('cat ~/order')).toBe('1\n2\n3\n');
  });

  test('a script gets arguments and 15 MB of exact bytes, with its streams apart', async () => {
    const input = randomBytes(15_000_000);
    const args = ["it's", '', '$HOME\n'];
    const result = await sandbox.script('cat; printf "[%s]" "$@" >&2; exit 2', { ...SCRIPT, input, args });
    expect(result.stdout.equals(input)).toBe(true);
    expect(result).toMatchObject({ exitCode: 2, stderr: "[it's][][$HOME\n]", overflowed: false });
  });

  test('short input is exact too', async () => {
    const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    for (const input of [everyByte, Buffer.from('-v %s\\c\\0\x001\n\n')]) {
      expect((await sandbox.script('cat', { ...SCRIPT, input })).stdout).toEqual(input);
    }
  });

  test('a script stops at a failure under set -e, and leaves nothing to the next', async () => {
    const first = await sandbox.script(
      'set -e; left=over; cd /; sleep 600 & echo $!; false; echo on',
      SCRIPT,
    );
    expect([first.exitCode, first.stdout.toString()]).toEqual([1, expect.stringMatching(/^\d+\n$/)]);
    const next = `${untilGone(first.stdout.toString().trim())}; false; echo "$# $PWD $left"`;
    expect((await sandbox.script(next, SCRIPT)).stdout.toString()).toBe(`0 ${sandbox.paths.work} \n`);
  });

  test('a script may ignore its input, overflow or time out', async () => {
    const cut = await sandbox.script('printf abcdef', { ...SCRIPT, input: randomBytes(1e6), maxBytes: 4 });
    expect([cut.stdout.toString(), cut.overflowed]).toEqual(['abcd', true]);
    const late = await sandbox.script('sleep 600', { ...SCRIPT, timeoutMs: 50 });
    expect(late).toMatchObject({ exitCode: 124, stderr: expect.stringContaining('Timed out') });
  });

  test("a script's output can be taken as it comes, within the same limit", async () => {
    const chunks: Buffer[] = [];
    const input = randomBytes(1e6);
    const onOutput = (bytes: Buffer) => void chunks.push(bytes);
    const { stdout, overflowed } = await sandbox.script('cat', { ...SCRIPT, input, maxBytes: 9e5, onOutput });
    expect([stdout.length, overflowed]).toEqual([0, true]);
    expect(Buffer.concat(chunks).equals(input.subarray(0, 9e5))).toBe(true);
  });

  test('uploads a file that the user owns', async () => {
    const content = randomBytes(3_000_000);
    const path = `${sandbox.paths.harness}/café 1.bin`;
    await sandbox.upload(path, Readable.from([content.subarray(0, 9), content.subarray(9)]), content.length);
    const { stdout } = await sandbox.script('test -O "$1" && cat "$1"', { ...SCRIPT, args: [path] });
    expect(sha256(stdout)).toBe(sha256(content));
  });

  test.each([
    ['into a missing directory', '/absent/file', 3, 'No such file'],
    ['that is too short', 'file', 4, 'stated 4 bytes'],
    ['that is too long', 'file', 2, 'stated 2 bytes'],
  ])('refuses an upload %s and goes on', async (_, path, sizeBytes, reason) => {
    await expect(sandbox.upload(path, Readable.from(['abc']), sizeBytes)).rejects.toThrow(reason);
    expect(await outputOf('echo next')).toBe('next\n');
  });

  test('closes twice, ending the running command and refusing more', async () => {
    const other = await open();
    const running = other.run('sleep 600', PATIENT).catch((error: unknown) => error);
    await Promise.all([other.close(), other.close()]);
    expect(await running).toBeInstanceOf(SandboxLostError);
    await expect(other.run('true', PATIENT)).rejects.toThrow(SandboxLostError);
  });
}

function sha256(bytes: Buffer) {
  return createHash('sha256').update(bytes).digest('hex');
}
