// Starts processes for src/workspace/launcher.ts, which describes the messages. It stays small, so it forks quickly.
import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';

const running = new Map();

function send(message) {
  // A failure means that the parent is gone, which `disconnect` deals with.
  process.send(message, () => undefined);
}

function start(id, { file, args, cwd, env, input, outputFile }) {
  const output = outputFile === undefined ? 'pipe' : openSync(outputFile, 'w');
  let child;
  try {
    // Its own process group: there is no terminal to prompt on, and its helpers die with it.
    child = spawn(file, args, { cwd, env, stdio: ['pipe', output, 'pipe'], detached: true });
  } finally {
    if (output !== 'pipe') closeSync(output);
  }
  running.set(id, child);
  if (child.pid !== undefined) send({ id, kind: 'started', pid: child.pid });
  child.stdout?.on('data', (bytes) => send({ id, kind: 'stdout', bytes }));
  child.stderr?.on('data', (bytes) => send({ id, kind: 'stderr', bytes }));
  // It may exit before reading its input; the exit code then says why.
  child.stdin?.on('error', () => undefined).end(input);
  child.on('error', (error) => fail(id, error));
  child.on('close', (exitCode) => {
    running.delete(id);
    send({ id, kind: 'closed', exitCode: exitCode ?? -1 });
  });
}

function fail(id, { message, code, syscall }) {
  send({ id, kind: 'failed', message, code, syscall });
}

function kill(child) {
  try {
    if (child?.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
  } catch {
    // It has just ended by itself.
  }
}

process.on('message', ({ id, launch }) => {
  if (!launch) return kill(running.get(id));
  try {
    start(id, launch);
  } catch (error) {
    fail(id, error);
  }
});

process.on('disconnect', () => {
  running.forEach(kill);
  process.exit();
});
