/** For tests that reach no registry. Every Node process in a host sandbox would spend half its start parsing them. */
export function withoutExtraCertificates() {
  delete process.env.NODE_EXTRA_CA_CERTS;
}
