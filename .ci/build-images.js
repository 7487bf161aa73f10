// Builds the real Dockerfiles the way the product does on first use, so that no test has to wait for them.
import { connectDocker } from '../dist/sandbox/docker-provider.js';

const provider = await connectDocker({
  host: process.env.DOCKER_HOST,
  instance: 'ci',
  memoryMb: 1024,
  cpus: 1,
  processes: 256,
  baseImage: 'debian:bookworm-slim',
  allowHosts: [],
});
const image = await provider.ensureImage({}, {});
console.log(`Built ${image.name}`);

// The first command of a sandbox with network waits for the relay's image.
const sandbox = await provider.open({ image: image.name, network: { kind: 'public' } });
try {
  const versions = 'git --version && rg --version && node --version && python --version && go version';
  const { output, exitCode } = await sandbox.run(versions, { timeoutMs: 60_000 });
  console.log(output);
  process.exitCode = exitCode;
} finally {
  await sandbox.close();
}
