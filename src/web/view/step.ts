import { count } from '../../base/text.ts';
import type { Call } from '../../events/model-reply.ts';
import type { EventOf } from '../../events/run-event.ts';
import { argumentsOf, describeCall } from '../../render/calls.ts';
import { describeImage } from '../../render/phrases.ts';
import { costOf } from '../../render/spending.ts';
import { editDiff, elapsed, fold, displayLines, preformatted, proseBlock } from './blocks.ts';
import { badge, markup, type Content, type Html } from './html.ts';

const MOST_OPEN_LINES = 30;

export interface ShownStep {
  /** Counts from 1 within its round, as in the pull request's trace. */
  number: number;
  role: string;
  event: EventOf<'model.replied'>;
  /** Each call's result, at the call's index in the reply. */
  results: Html[];
}

export function stepView({ number, role, event, results }: ShownStep, isUnderWay: boolean): Html {
  const { reasoning, text, calls, usage, cutOff } = event.reply;
  const tokens = `${count(usage.inputTokens, 'token')} in (${usage.cachedTokens} cached), ${usage.outputTokens} out`;
  const cost = usage.usd === null ? costOf(usage) : `$${usage.usd.toFixed(3)}`;
  const noResult = isUnderWay
    ? markup`<p class="muted"><span class="if-working">Running…</span><span class="unless-working">No result yet</span></p>`
    : markup`<p class="muted">No result</p>`;
  return markup`<div class="head"><h3><a href="#e${event.seq}">Step ${number}</a></h3>${badge(role === 'programmer' ? 'plain' : 'role', role)}${cutOff && badge('warning', 'cut off')}
<span class="muted" title="${tokens}">${elapsed(event.durationMs)} · ${cost}</span></div>
${reasoning && markup`<div class="reasoning">${proseBlock(reasoning)}</div>`}${proseBlock(text)}
${calls.map((call, index) => markup`<div class="action">${callView(call)}${results[index] ?? noResult}</div>`)}`;
}

export function resultLabel({ output, image, status, durationMs }: EventOf<'action.finished'>): Html {
  const size = image ? describeImage(image) : count(displayLines(output).length, 'line');
  return markup`${status !== 'done' && badge('failed', status)} Output · ${size} · ${elapsed(durationMs)}`;
}

function callView(call: Call): Html {
  const given = argumentsOf(call);
  const { command, path, old, new: replacement, content } = given;
  const title = (subject: Content): Html => markup`<p class="call"><b>${call.name}</b> ${subject}</p>`;
  const change = (before: string, after: string): Html => {
    const lines = displayLines(before).length + displayLines(after).length;
    const diff = editDiff(before, after);
    return markup`${title(String(path))}${lines > MOST_OPEN_LINES ? fold(`Diff · ${count(lines, 'line')}`, diff) : diff}`;
  };
  if (call.name === 'bash' && typeof command === 'string') {
    const [first, ...rest] = displayLines(command);
    return rest.length < MOST_OPEN_LINES
      ? title(command)
      : markup`${title(`${first} …`)}${fold('The whole command', preformatted(command))}`;
  }
  if (call.name === 'edit' && typeof old === 'string' && typeof replacement === 'string')
    return change(old, replacement);
  if (call.name === 'create' && typeof content === 'string') return change('', content);
  const subject = describeCall(call, 300).slice(call.name.length).trim();
  const fields = Object.keys(given).length;
  const isAllShown = call.arguments.trim() === '{}' || (fields === 1 && Object.values(given)[0] === subject);
  return markup`${title(subject)}${!isAllShown && fold('Arguments', preformatted(fields > 0 ? JSON.stringify(given, null, 2) : call.arguments))}`;
}
