// The pages on which a person confirms an App's manifest. GitHub's docs give their addresses, the manifest's required
// fields and the way back; the markup is our own.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { tryJson } from '../../../src/base/try-json.ts';
import type { HttpCall, Reply } from '../../../src/demo/github/routes/route.ts';
import type { World } from '../../../src/demo/github/world.ts';
import { markup, type Html } from '../../../src/web/view/html.ts';

const CODE_LIFE_MS = 3_600_000;
const NEW_APP = /^(?:\/organizations\/([\w-]+))?\/settings\/apps\/new$/;
const CONFIRM = '/settings/apps';

const manifestSchema = z.looseObject({
  url: z.url(),
  redirect_url: z.url(),
  hook_attributes: z.object({ url: z.url().refine((url) => new URL(url).hostname !== 'localhost') }),
  name: z.string().max(34).optional(),
  default_permissions: z.record(z.string(), z.enum(['read', 'write', 'admin'])).default({}),
});

export interface SubmittedManifest {
  /** Undefined for the person's own account. */
  organization: string | undefined;
  state: string | null;
  manifest: z.infer<typeof manifestSchema>;
}

export class Registrations {
  readonly submitted: SubmittedManifest[] = [];
  readonly codes = new Map<string, { expiresAtMs: number }>();

  /** The code that GitHub hands back after a manifest is accepted. It converts once, into the stand-in's App. */
  createCode(world: World): string {
    const code = randomBytes(20).toString('hex');
    this.codes.set(code, { expiresAtMs: world.clock.nowMs() + CODE_LIFE_MS });
    return code;
  }

  serve(world: World, { method, path, url, bytes }: HttpCall): Reply | undefined {
    const [isNew, organization] = NEW_APP.exec(path) ?? [];
    if (method !== 'POST' || !(isNew || path === CONFIRM)) return undefined;
    const form = new URLSearchParams(bytes.toString());
    if (!isNew) return this.#confirm(world, this.submitted[Number(form.get('index'))]!);

    const { data: manifest, error } = manifestSchema.safeParse(tryJson(form.get('manifest') ?? ''));
    if (error)
      return page(422, markup`<h1>Invalid GitHub App configuration</h1><pre>${z.prettifyError(error)}</pre>`);
    const index = this.submitted.push({ organization, state: url.searchParams.get('state'), manifest }) - 1;
    return page(
      200,
      markup`<h1>Create GitHub App</h1><form method="post" action="${CONFIRM}"><input type="hidden" name="index" value="${index}">
<button>Create GitHub App for ${organization ?? 'your account'}</button></form>`,
    );
  }

  #confirm(world: World, { manifest, state }: SubmittedManifest): Reply {
    world.webhooks.url = manifest.hook_attributes.url;
    const back = new URL(manifest.redirect_url);
    back.searchParams.set('code', this.createCode(world));
    if (state !== null) back.searchParams.set('state', state);
    return { status: 302, headers: { location: back.href } };
  }
}

function page(status: number, { source }: Html): Reply {
  return { status, headers: { 'content-type': 'text/html' }, body: Buffer.from(`<!doctype html>${source}`) };
}
