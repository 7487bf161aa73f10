import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDirectory } from './temp.ts';

/** A certificate for 127.0.0.1 that is its own authority. */
export function selfSignedCertificate() {
  const [keyFile, certFile] = ['key.pem', 'cert.pem'].map((name) => join(tempDirectory(), name));
  const request =
    'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=private -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', keyFile, '-out', certFile], { stdio: 'pipe' });
  return { key: readFileSync(keyFile, 'utf8'), cert: readFileSync(certFile, 'utf8'), certFile };
}
