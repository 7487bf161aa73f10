import { count } from '../../base/text.ts';
import type { RunQueue } from '../../store/store.ts';
import type { Operator } from '../access.ts';
import { markup, time, type Html } from '../view/html.ts';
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

export async function pauseSwitch(runQueue: RunQueue, { csrf }: Operator): Promise<Html> {
  const [since, { queued, capped }] = await Promise.all([runQueue.pausedSince(), runQueue.count()]);
  const state = since
    ? markup`<b>Paused</b> since ${time(since)}: no new round starts.`
    : markup`<b>Running.</b>`;
  const button = since
    ? markup`<button class="primary" name="do" value="resume">Resume</button>`
    : markup`<button name="do" value="pause">Pause new work</button>`;
  return markup`<form method="post" class="card controls ${since ? 'is-waiting' : 'is-plain'}"><input type="hidden" name="csrf" value="${csrf}">
<span role="status">${state} ${count(queued, 'run')} in the queue${capped > 0 && `, ${capped} held by a daily cap`}.</span>${button}</form>`;
}
