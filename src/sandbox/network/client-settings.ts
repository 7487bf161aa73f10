import type { Variables } from '../variables.ts';

/** Below the ephemeral range, and nobody's default. */
export const PROXY_PORT = 21387;

/** In memory, so that snapshots leave them out. */
export const TRUST_FILES = {
  extra: '/dev/shm/fixwright-extra-ca.pem',
  bundle: '/dev/shm/fixwright-ca.pem',
  keyStore: '/dev/shm/fixwright-ca.jks',
};

/** Points package managers at the relay, and at the operator's certificate authorities if there are any. */
export function clientVariables({ extraTrust }: { extraTrust: boolean }): Variables {
  const proxy = `http://127.0.0.1:${PROXY_PORT}`;
  const javaOptions = [
    ...['http', 'https'].map(
      (scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${PROXY_PORT}`,
    ),
    // Maven 3.9 ignores the properties above unless told.
    '-Daether.connector.http.useSystemProperties=true',
    ...(extraTrust ? [`-Djavax.net.ssl.trustStore=${TRUST_FILES.keyStore}`] : []),
  ];
  return {
    ...all(
      ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy', 'YARN_HTTP_PROXY', 'YARN_HTTPS_PROXY'],
      proxy,
    ),
    ...all(['NO_PROXY', 'no_proxy'], 'localhost,127.0.0.1,::1,0.0.0.0,sandbox'),
    // Corepack downloads with Node's own fetch.
    NODE_USE_ENV_PROXY: '1',
    JAVA_TOOL_OPTIONS: javaOptions.join(' '),
    ...(extraTrust ? trustVariables() : {}),
  };
}

function trustVariables() {
  const names = ['SSL_CERT_FILE', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE', 'PIP_CERT', 'GIT_SSL_CAINFO'];
  return {
    ...all([...names, 'CARGO_HTTP_CAINFO'], TRUST_FILES.bundle),
    NODE_EXTRA_CA_CERTS: TRUST_FILES.extra,
  };
}

function all(names: string[], value: string): Variables {
  return Object.fromEntries(names.map((name) => [name, value]));
}
