// What is known about the usual database servers and their official images.
import { posix } from 'node:path';
import type { ServiceConfig } from '../../../config/repo-config.ts';
import type { Variables } from '../../../sandbox/variables.ts';

interface Account {
  user: string;
  password: string;
  database: string;
}

export interface Server {
  name: string;
  /** Matches the name of an image, an action or a system service that provides it. */
  provider: RegExp;
  /** The image to use where the repository names none. */
  image: string;
  port: number;
  scheme: RegExp;
  /** Matches the name of a variable that holds its URL. */
  urlVariable: RegExp;
  /** Matches a manifest that depends on a client library for it. */
  driver: RegExp;
  /** The variables that make the image create this account. */
  envFor(account: Account): Variables;
  urlOf(env: Variables, port: number): string;
  /** The service, listening on its `port`, and with whatever else the image needs to start. */
  complete(service: ServiceConfig & { port: number }): ServiceConfig;
}

export const POSTGRES: Server = {
  name: 'postgres',
  provider: /postg(res|is)(?!t|.*exporter)|pgvector|timescale/,
  image: 'postgres:16',
  port: 5432,
  scheme: /^postg(res(ql)?|is)\b|^psql:/,
  urlVariable: /(DATABASE|DB|POSTGRES(QL)?|PG)_(TEST_)?(UR[LI]|DSN)/,
  driver:
    /psycopg|asyncpg|pg8000|"(pg|pg-promise|slonik|postgres|@prisma\/client)"|['"]pg['"]|lib\/pq|jackc\/pgx|driver\/postgres|postgresql|laravel\/framework/i,
  envFor: ({ user, password, database }) =>
    given({ POSTGRES_USER: user, POSTGRES_PASSWORD: password, POSTGRES_DB: database }),
  urlOf(
    { POSTGRES_USER: user = 'postgres', POSTGRES_PASSWORD: password = '', POSTGRES_DB: database = user },
    port,
  ) {
    return `postgresql://${credentials(user, password)}localhost:${port}/${database}`;
  },
  complete(service) {
    const env = { ...service.env };
    if (!env.POSTGRES_PASSWORD) env.POSTGRES_HOST_AUTH_METHOD ??= 'trust';
    if (service.port !== this.port) env.PGPORT = String(service.port);
    // The port opens before the server accepts logins.
    return { ...service, env, ready: `pg_isready -h 127.0.0.1 -p ${service.port}` };
  },
};

/** The images of PostgreSQL that have an extension, by its name. */
export const EXTENSION_IMAGES = { postgis: 'postgis/postgis:16-3.4', vector: 'pgvector/pgvector:pg16' };

export const MYSQL: Server = {
  name: 'mysql',
  provider: /(mysql|mariadb|percona)(?!.*exporter)/,
  image: 'mysql:8.0',
  port: 3306,
  scheme: /^(mysql2?|mariadb|trilogy)\b/,
  urlVariable: /(DATABASE|DB|MYSQL)_(TEST_)?(UR[LI]|DSN)/,
  driver: /mysql|mariadb|trilogy|"@prisma\/client"|laravel\/framework/i,
  envFor: ({ user, password, database }) =>
    user === '' || user === 'root'
      ? given({ MYSQL_ROOT_PASSWORD: password, MYSQL_DATABASE: database })
      : given({ MYSQL_USER: user, MYSQL_PASSWORD: password, MYSQL_DATABASE: database }),
  urlOf(env, port) {
    const read = (name: string): string => env[`MYSQL_${name}`] ?? env[`MARIADB_${name}`] ?? '';
    return `mysql://${credentials('root', read('ROOT_PASSWORD'))}127.0.0.1:${port}/${read('DATABASE')}`;
  },
  complete(service) {
    const env = { ...service.env };
    const hasRootRule = Object.entries(env).some(
      ([name, value]) => value && /ROOT_PASSWORD|EMPTY_PASSWORD/.test(name),
    );
    if (!hasRootRule) env.MYSQL_ALLOW_EMPTY_PASSWORD = 'yes';
    if (service.port !== this.port) env.MYSQL_TCP_PORT = String(service.port);
    return { ...service, env };
  },
};

export const REDIS: Server = {
  name: 'redis',
  provider: /(redis|valkey)(?!.*(commander|insight|exporter))/,
  image: 'redis:7',
  port: 6379,
  scheme: /^redis:/,
  urlVariable: /REDIS\w*_UR[LI]/,
  driver: /redis|valkey|bullmq|"bull"|celery|sidekiq|asynq/i,
  envFor: () => ({}),
  urlOf: (_, port) => `redis://localhost:${port}`,
  complete(service) {
    const program = service.image.includes('valkey') ? 'valkey-server' : 'redis-server';
    return service.port === this.port ? service : withPortOption(service, program);
  },
};

export const MONGODB: Server = {
  name: 'mongodb',
  provider: /mongo(?!.*(express|exporter))/,
  image: 'mongo:7',
  port: 27017,
  scheme: /^mongodb:/,
  urlVariable: /MONGO\w*_UR[LI]|(DATABASE|DB)_UR[LI]/,
  driver: /mongo|\bmotor\b|beanie/i,
  envFor: ({ user, password }) =>
    given({ MONGO_INITDB_ROOT_USERNAME: user, MONGO_INITDB_ROOT_PASSWORD: password }),
  urlOf({ MONGO_INITDB_ROOT_USERNAME: user = '', MONGO_INITDB_ROOT_PASSWORD: password = '' }, port) {
    return `mongodb://${credentials(user, password)}127.0.0.1:${port}/test${user && '?authSource=admin'}`;
  },
  complete(service) {
    const moved = service.port === this.port ? service : withPortOption(service, 'mongod');
    if (!service.env.MONGO_INITDB_ROOT_USERNAME) return moved;
    // The image creates the user on a temporary server, which listens on 127.0.0.1 alone.
    return { ...moved, ready: `bash -c ': </dev/tcp/127.0.0.2/${service.port}'` };
  },
};

export const SERVERS = [POSTGRES, MYSQL, REDIS, MONGODB];

export function serverOf(image: string): Server | undefined {
  const name = posix.basename(image).replace(/[:@].*/, '');
  return SERVERS.find(({ provider }) => provider.test(name));
}

/** For a service that runs another maker's image of a known server: the same service on the official image. */
export function onOfficialImage(service: ServiceConfig): ServiceConfig | undefined {
  const server = serverOf(service.image);
  const nameOf = (image: string): string => image.replace(/^(docker\.io\/)?(library\/)?|[:@].*/g, '');
  if (!server || nameOf(service.image) === nameOf(server.image)) return undefined;
  // Bitnami's images have names of their own for the account.
  const env = Object.entries(service.env).map(([name, value]): [string, string] => [
    name
      .replace(/^POSTGRESQL_/, 'POSTGRES_')
      .replace(/^POSTGRES_USERNAME$/, 'POSTGRES_USER')
      .replace(/^POSTGRES_DATABASE$/, 'POSTGRES_DB'),
    value,
  ]);
  const image =
    Object.entries(EXTENSION_IMAGES).find(([name]) => service.image.includes(name))?.[1] ?? server.image;
  if (nameOf(image) === nameOf(service.image)) return undefined;
  // The image's own command and health check may name programs that the official one lacks.
  const { aliases, optional, port = server.port } = service;
  return server.complete({ image, env: Object.fromEntries(env), port, aliases, optional });
}

/** The server whose URL a variable of this name holds, if the manifests have a driver for exactly one that fits. */
export function serverForVariable(name: string, manifests: string): Server | undefined {
  const fitting = SERVERS.filter(
    ({ urlVariable, driver }) => urlVariable.test(name) && driver.test(manifests),
  );
  return fitting.length === 1 ? fitting[0] : undefined;
}

/** Reads `5432`, `5433:5432` or `127.0.0.1:5433:5432/tcp`. */
export function readPort(text: string): { own: number; published: number } | undefined {
  const [, published, own] = /(?:^|:)(?:(\d{1,5}):)?(\d{1,5})(?:\/tcp)?$/.exec(text.trim()) ?? [];
  return own === undefined ? undefined : { own: Number(own), published: Number(published) || Number(own) };
}

function withPortOption(service: ServiceConfig, program: string): ServiceConfig {
  return { ...service, command: `${service.command ?? program} --port ${service.port}` };
}

function given(variables: Variables): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== ''));
}

function credentials(user: string, password: string): string {
  if (user === '') return '';
  return `${encodeURIComponent(user)}${password && `:${encodeURIComponent(password)}`}@`;
}
