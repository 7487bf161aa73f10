import { defaultRepoConfig } from '../../../src/config/repo-config.ts';
import { findAvailableServices } from '../../../src/environment/optional-services.ts';
import type { Recipe } from '../../../src/environment/recipe.ts';
import { ImageError, ServiceError, type ImageRequest } from '../../../src/sandbox/sandbox.ts';

const service = (image: string, optional?: boolean) => ({ image, env: {}, optional });
const BARE = { commands: {}, directory: '', env: {}, sources: {} };
const api = { ...BARE, name: 'api', needs: [], services: { search: service('gone:2', true) } };
const recipe: Recipe = {
  ...BARE,
  image: {},
  dependencyGlobs: [],
  services: { db: service('gone:1'), mail: service('gone:1', true), cache: service('redis', true) },
  projects: [api],
};

function find(error: Error, tryStart: (group: object) => Promise<void> = () => Promise.resolve()) {
  const ensureImage = ({ named = '' }: ImageRequest) =>
    named.startsWith('gone') ? Promise.reject(error) : Promise.resolve({ name: named, id: named });
  return findAvailableServices({ provider: { ensureImage }, recipe, tryStart, config: defaultRepoConfig() });
}

test('an optional service without its image is left out and named, and a required one stays', async () => {
  const services = await find(new ImageError('mirror.internal refused'));
  expect(Object.keys(services.of(recipe))).toEqual(['db', 'cache']);
  expect(services.of({ ...recipe, services: api.services })).toEqual({});
  expect(services.notes).toEqual([
    'The image gone:1 could not be pulled, so the tests run without the service `mail`.',
    'The image gone:2 could not be pulled, so the tests run without the service `search`.',
  ]);
});

test('a failure of the engine is no reason to go without a service', async () => {
  await expect(find(new Error('The engine is away'))).rejects.toThrow('The engine is away');
});

test.each([
  ['cache', ['db']],
  ['db', ['db', 'cache']],
])('if %s exits in a first start, every run has %j', async (failing, kept) => {
  const services = await find(new ImageError('refused'), (group) =>
    failing in group ? Promise.reject(new ServiceError(failing, 'exited')) : Promise.resolve(),
  );
  expect(Object.keys(services.of(recipe))).toEqual(kept);
  expect(services.notes.join().includes('redis did not become ready')).toBe(failing === 'cache');
});

describe("another maker's image of a known server", () => {
  const db = {
    image: 'bitnami/postgresql:14',
    port: 5433,
    env: { POSTGRESQL_USERNAME: 'shop', POSTGRESQL_DATABASE: 'orders' },
  };
  async function available(pullable: RegExp, config = defaultRepoConfig()) {
    const own = { ...recipe, projects: undefined, services: { db } };
    const ensureImage = ({ named = '' }: ImageRequest) =>
      pullable.test(named)
        ? Promise.resolve({ name: named, id: named })
        : Promise.reject(new ImageError('gone'));
    const found = await findAvailableServices({
      provider: { ensureImage },
      recipe: own,
      config,
      tryStart: () => Promise.resolve(),
    });
    return { ...found.of(own), notes: found.notes };
  }

  test('gives way to the official one if it cannot be pulled', async () => {
    expect(await available(/^postgres:/)).toMatchObject({
      db: { image: 'postgres:16', env: { POSTGRES_USER: 'shop', POSTGRES_DB: 'orders', PGPORT: '5433' } },
      notes: ['The image bitnami/postgresql:14 could not be pulled, so postgres:16 runs in its place.'],
    });
  });

  test('stays if it can be pulled, if neither can, or if it is configured', async () => {
    expect(await available(/./)).toEqual({ db, notes: [] });
    expect(await available(/^$/)).toEqual({ db, notes: [] });
    expect(await available(/^postgres:/, { ...defaultRepoConfig(), services: { db } })).toEqual({
      db,
      notes: [],
    });
  });
});
