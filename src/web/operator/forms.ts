import { randomUUID } from 'node:crypto';
import { count } from '../../base/text.ts';
import { stateOf, type RunSummary } from '../../events/run-summary.ts';
import type { RunQueue } from '../../store/store.ts';
import type { Operator } from '../access.ts';
import { markup, time, type Html } from '../view/html.ts';
import { htmlPage } from '../view/page.ts';

export type OperatorCommand = 'stop' | 'retry';

export const COMMAND_SENT = markup`<p class="card is-waiting" role="status">Sent. It takes effect when a worker reads it.</p>`;

const REVOKE = markup`<details class="confirm"><summary>Revoke link…</summary><div class="card is-warning">
<p>Every link to this run that has been given out will stop working, including those in comments on GitHub. This cannot be undone.</p>
<button class="danger" name="do" value="revoke">Revoke the link</button></div></details>`;
const REVOKED = markup`<p class="card is-passed" role="status">The link is revoked, and no longer opens this run. "Link to share" is the new one.</p>`;

export function commandsFor(summary: RunSummary): OperatorCommand[] {
  if (['working', 'queued', 'waiting'].includes(stateOf(summary))) return ['stop'];
  return summary.issue && ['failed', 'cancelled', 'unverified'].includes(summary.ending ?? 'cancelled')
    ? ['retry']
    : [];
}

/** `root` leads from the page to the server's root. Links are relative, so that a proxy may add a prefix. */
export function navigation(
  root: string,
  current: 'runs' | 'dashboard' | undefined,
  { csrf }: Operator,
): Html {
  const here = (name: string) => current === name && markup` aria-current="page"`;
  return markup`<nav class="bar"><b>Fixwright</b><a href="${root}runs"${here('runs')}>Runs</a><a href="${root}runs/dashboard"${here('dashboard')}>Dashboard</a>
${csrf && markup`<form method="post"><input type="hidden" name="csrf" value="${csrf}"><button name="do" value="sign-out">Sign out</button></form>`}</nav>`;
}

/** `once` makes a form that is sent twice count once. */
export function controls(summary: RunSummary, key: string, { csrf }: Operator, isRevoked: boolean): Html {
  const labels = { stop: 'Stop', retry: 'Retry' };
  return markup`<form method="post" class="controls"><input type="hidden" name="csrf" value="${csrf}"><input type="hidden" name="once" value="${randomUUID()}">
${commandsFor(summary).map((command) => markup`<button class="primary" name="do" value="${command}">${labels[command]}</button>`)}
<a href="?key=${key}">Link to share</a>${REVOKE}</form>${isRevoked && REVOKED}`;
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
