export interface Limits {
  steps: number;
  minutes: number;
  usd: number;
  /** Input and output tokens of a round; applies only when the model's price is unknown. */
  tokens: number;
  commandSeconds: number;
  testSeconds: number;
  setupSeconds: number;
  /** Patches that the verifier may send back to the model in one round. */
  rejections: number;
}

export interface Service {
  image: string;
  env: Record<string, string>;
  /** The port on localhost that must accept connections before any command runs. */
  port?: number;
}

/** `.github/fixwright.yml` with defaults filled in. An absent command is detected; an empty one means none. */
export interface RepoConfig {
  label: string;
  image?: string;
  setup?: string;
  build?: string;
  test?: string;
  format?: string;
  lint?: string;
  typecheck?: string;
  /** Where the repository sits in the container. */
  workdir?: string;
  /** The project's folder within the repository; the commands above run there. */
  directory?: string;
  /** Debian packages added to the image. */
  packages: string[];
  env: Record<string, string>;
  services: Record<string, Service>;
  submodules: boolean;
  network: 'learned' | 'none' | string[];
  review: boolean;
  limits: Limits;
  branchPrefix: string;
  draft: boolean;
  signOff: boolean;
  /** Globs that no patch may touch. */
  protectedPaths: string[];
}
