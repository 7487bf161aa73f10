// The set-up page of a registered App: `doctor`'s checks, and the steps that are left.
import { count } from '../../base/text.ts';
import type { Operator } from '../access.ts';
import { navigation } from '../operator/forms.ts';
import { badge, markup, outwardLink, type Content, type Html } from '../view/html.ts';
import { htmlPage } from '../view/page.ts';
import type { Check } from './checklist.ts';

const TONES = { ok: 'passed', skipped: 'skipped', warning: 'warning', failed: 'failed' };
/** The check that fails until the operator takes the last step, and so is no fault. */
const INSTALLATIONS = 'installations';

interface Surroundings {
  /** Leads from the page to the server's root. */
  root: string;
  publicUrl: string | undefined;
  /** Known only right after the registration. Later, the check of the installations links there. */
  installUrl?: string;
  operator?: Operator;
}

export function checklistPage(checks: readonly Check[], surroundings: Surroundings): Html {
  const { root, publicUrl, installUrl, operator = {} } = surroundings;
  const dashboard = `${root}runs/dashboard`;
  const body = markup`${navigation(root, 'setup', operator)}<main class="setup"><h1>Fixwright is registered</h1>
<div id="checks-connection" role="alert">
<p class="card is-warning" data-problem="unreachable" hidden>Fixwright does not answer, so the checks below are not current. They go on when it is back.</p>
<p class="card is-warning" data-problem="signed-out" hidden>The checks below are not current. <a href="${root}setup">Sign in</a> to follow them.</p></div>
<div id="checks" data-source="${root}setup?checks">${checksPart(checks, operator)}</div>
<form id="check-again" method="post" action="${root}setup"></form>
<h2>The dashboard</h2>
<p>Follow runs and spending at <a href="${dashboard}">${publicUrl ? `${publicUrl}/runs/dashboard` : 'the dashboard'}</a>.
Its password is <code>FIXWRIGHT_ADMIN_TOKEN</code>. Unless you set that yourself, registration saved one in <code>.env</code>, beside the App's credentials.</p>
<h2>Install it, then label an issue</h2>
<p>Install the App on a repository, then add the label <code>agent</code> to one of its issues.</p>
${installUrl && markup`<a class="install" href="${installUrl}" target="_blank" rel="noreferrer">Choose repositories</a>`}</main>`;
  return htmlPage('Set-up', body);
}

/** The part of the page that changes. Its button belongs to a form outside it, whose address depends on the page's. */
export function checksPart(checks: readonly Check[], { csrf }: Operator): Html {
  return markup`${verdictOf(checks)}<ul>${checks.map(row)}</ul>
${
  csrf &&
  markup`<p><input form="check-again" type="hidden" name="csrf" value="${csrf}"><button form="check-again" name="do" value="check">Check again</button>
<span class="muted">This asks the model for three short replies.</span></p>`
}`;
}

function verdictOf(checks: readonly Check[]): Html {
  const card = (tone: string, text: Content): Html =>
    markup`<p class="card is-${tone}" role="status">${text}</p>`;
  const failed = checks.filter(({ finding }) => finding?.status === 'failed').map(({ name }) => name);
  const faults = failed.filter((name) => name !== INSTALLATIONS);
  if (faults.length > 0) {
    return card(
      'failed',
      markup`<b>It cannot work yet:</b> ${count(faults.length, 'check')} failed (${faults.join(', ')}). After a change to <code>.env</code>, restart Fixwright. This page then checks again.`,
    );
  }
  if (checks.some(({ finding }) => !finding))
    return card('working', markup`<b>Checking.</b> Building the sandbox's image takes a few minutes, once.`);
  return failed.length > 0
    ? card('waiting', markup`<b>One step is left:</b> install it, then label an issue.`)
    : card('passed', markup`<b>No check failed.</b> Label an issue <code>agent</code>.`);
}

function row({ name, finding }: Check): Html {
  const head = (mark: Html): Html => markup`${mark}<b>${name}</b>`;
  if (!finding) return markup`<li data-check="${name}">${head(badge('working', 'checking'))}</li>`;
  const { status, message } = finding;
  const mark =
    name === INSTALLATIONS && status === 'failed' ? badge('waiting', 'to do') : badge(TONES[status], status);
  const remedy = 'remedy' in finding && markup`<p class="remedy">${withLinks(finding.remedy)}</p>`;
  return markup`<li data-check="${name}">${head(mark)}<p>${message}</p>${remedy}</li>`;
}

/** A remedy names the page on GitHub that mends the fault as "at URL". */
function withLinks(remedy: string): Content {
  return remedy
    .split(/(?<=\bat )(https?:\/\/\S*[^\s.,])/)
    .map((part, index) => (index % 2 === 0 ? part : outwardLink(part, part)));
}
