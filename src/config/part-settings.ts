// The settings that the model, the sandbox and the daily caps each take, apart from the rest.

export interface ModelSettings {
  name: string;
  api: 'responses' | 'chat' | 'messages';
  /** Actions are described, and called, in the text of the messages. */
  callsAsText?: boolean;
  /** False if no model of the server is to be sent an image. */
  seesImages?: boolean;
  baseUrl?: string;
  apiKey?: string;
  /** Only Anthropic's variables chose this server, and they may have been set for another program. */
  isImplied?: boolean;
  reasoningEffort?: string;
  maxOutputTokens?: number;
  contextTokens?: number;
  /** Dollars per million tokens; overrides the published price. A write to the cache costs `input` by default. */
  price?: { input: number; cachedInput: number; output: number; cacheWrite?: number };
  /** The model for second attempts. It shares the server and the other settings, but not the window or the price. */
  stronger?: Pick<ModelSettings, 'name' | 'price'>;
  /** The model for the roles that review a patch. It shares what `stronger` shares. */
  reviewer?: Pick<ModelSettings, 'name' | 'price'>;
  /** The other models that a maintainer may choose for a run. They share what `stronger` shares. */
  choices?: Pick<ModelSettings, 'name' | 'price'>[];
}

/** US dollars in a day, in UTC. */
export type DailyCaps = Partial<Record<'repository' | 'installation', number>>;

export interface DockerSettings {
  /** `DOCKER_HOST`; default: the usual local sockets. */
  host?: string;
  /** `DOCKER_CERT_PATH`, for an engine behind TLS. */
  certPath?: string;
  /** The folder whose `config.json` holds the operator's registry logins. Without it, pulls are anonymous. */
  configDirectory?: string;
  /** Labels containers and snapshots, so that instances sharing an engine leave each other alone. */
  instance: string;
  memoryMb: number;
  cpus: number;
  /** CPUs for all test runs together. Default: all that the engine has. */
  testCpus?: number;
  processes: number;
  /** The Debian image that the default sandbox and the relay are built on. */
  baseImage: string;
  /** Hosts that may be reached although their address is private. */
  allowHosts: readonly string[];
  /** The operator's outbound proxy, possibly with credentials, and the hosts that bypass it. */
  upstreamProxy?: string;
  noProxy?: readonly string[];
  /** PEM text of extra certificate authorities. */
  caCertificates?: string;
}
