import type { Operator } from '../access.ts';
import { markup, type Html } from '../view/html.ts';
import { htmlPage } from '../view/page.ts';

/** `root` leads from the page to the server's root. Links are relative, so that a proxy may add a prefix. */
export function navigation(
  root: string,
  current: 'runs' | 'dashboard' | 'setup' | undefined,
  { csrf }: Operator,
): Html {
  const here = (name: string) => current === name && markup` aria-current="page"`;
  return markup`<nav class="bar"><b>Fixwright</b><a href="${root}runs"${here('runs')}>Runs</a><a href="${root}runs/dashboard"${here('dashboard')}>Dashboard</a><a href="${root}setup"${here('setup')}>Set-up</a>
${csrf && markup`<form method="post"><input type="hidden" name="csrf" value="${csrf}"><button name="do" value="sign-out">Sign out</button></form>`}</nav>`;
}

export function signInPage(problem?: string): Html {
  return htmlPage(
    'Sign in',
    markup`<main class="narrow"><h1>Sign in to Fixwright</h1>
${problem && markup`<p role="alert" class="card is-warning">${problem}</p>`}<form method="post" class="sign-in">
<label for="token">Admin token</label><input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
<p class="muted">The value of <code>FIXWRIGHT_ADMIN_TOKEN</code>.</p>
<button class="primary" name="do" value="sign-in">Sign in</button></form></main>`,
  );
}
