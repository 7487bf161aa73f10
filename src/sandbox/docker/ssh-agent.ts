import { spawn } from 'node:child_process';
import { Agent } from 'node:http';
import { Duplex } from 'node:stream';
import { inheritedEnvironment } from '../../config/inherited-environment.ts';

/**
 * Reaches an engine through the `ssh` program, as the Docker CLI does. Dockerode's built-in client reads no
 * SSH configuration and accepts any host key.
 */
export class SshAgent extends Agent {
  readonly #args: string[];

  constructor({ username, hostname, port }: URL) {
    super();
    this.#args = [
      ...['-T', '-o', 'BatchMode=yes'],
      ...(username ? ['-l', decodeURIComponent(username)] : []),
      ...(port ? ['-p', port] : []),
      ...['--', hostname.replace(/^\[|\]$/g, ''), 'docker', 'system', 'dial-stdio'],
    ];
  }

  override createConnection(): Duplex {
    const ssh = spawn('ssh', this.#args, { env: inheritedEnvironment(['PATH', 'HOME', 'SSH_AUTH_SOCK']) });
    let complaint = '';
    const connection = new Duplex({
      read: () => ssh.stdout.resume(),
      write: (chunk: Buffer, _encoding, done) => ssh.stdin.write(chunk, () => done()),
      final: (done) => ssh.stdin.end(() => done()),
      destroy(error, done) {
        ssh.kill();
        ssh.stdout.destroy();
        done(error);
      },
    });
    ssh.stdout.on('data', (chunk) => connection.push(chunk) || ssh.stdout.pause());
    ssh.stderr.on('data', (chunk) => (complaint = `${complaint}${chunk}`.slice(-500)));
    // The exit status says why a write failed.
    ssh.stdin.on('error', () => undefined);
    ssh.on('error', (error) => connection.destroy(error));
    ssh.on('close', (status) => {
      if (status === 0) connection.push(null);
      else connection.destroy(new Error(`ssh failed: ${complaint.trim()}`));
    });
    return connection;
  }
}
