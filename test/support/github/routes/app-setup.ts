import { randomBytes } from 'node:crypto';
import { ApiError, found } from '../../../../src/demo/github/api-error.ts';
import { appJson } from '../../../../src/demo/github/json/accounts.ts';
import { requireJwt } from '../../../../src/demo/github/routes/app.ts';
import { created, paged, route, success, type ApiRoute } from '../../../../src/demo/github/routes/route.ts';
import { installationJson } from '../json/installations.ts';
import type { Registrations } from '../registration-pages.ts';

export function manifestRoute({ codes }: Registrations): ApiRoute {
  return route('POST /app-manifests/{code}/conversions', ({ world, param }) => {
    const { expiresAtMs } = found(codes.get(param('code')));
    codes.delete(param('code'));
    if (world.clock.nowMs() >= expiresAtMs) throw new ApiError(404, 'Not Found');
    return created({
      ...appJson(world, world.app),
      client_id: `Iv1.${randomBytes(8).toString('hex')}`,
      client_secret: randomBytes(20).toString('hex'),
      webhook_secret: world.webhooks.secret,
      pem: world.keys.privateKey.export({ type: 'pkcs1', format: 'pem' }),
    });
  });
}

export const appSetupRoutes: ApiRoute[] = [
  route('GET /app/installations', (request) => {
    requireJwt(request);
    const { world } = request;
    return paged(request, world.installations(), (installation) => installationJson(world, installation));
  }),

  route('GET /app/hook/config', (request) => {
    requireJwt(request);
    const url = found(request.world.webhooks.url);
    return success({ url, content_type: 'json', insecure_ssl: '0', secret: '********' });
  }),

  route('DELETE /installation/token', ({ caller }) => {
    if (caller.kind !== 'installation') throw new ApiError(401, 'Bad credentials');
    caller.token.revoked = true;
    return { status: 204 };
  }),
];
