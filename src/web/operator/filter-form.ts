import { markup, type Html } from '../view/html.ts';
import { NO_NAME, PULL_FILTERS, SPANS_IN_DAYS, type RunQuery } from './run-query.ts';
import { CAUSE_LABELS, JUDGEMENT_LABELS, modelLabel, repositoryLabel } from './words.ts';

type Choice = readonly [value: string, label: string];

/** The state and the subset are chosen by links, and the form only carries them along. */
export function filterForm(query: RunQuery, names: Record<'repositories' | 'models', string[]>): Html {
  const { q, issue, days, from, to, pull, verdict, sort } = query;
  const select = (key: keyof RunQuery, label: string, any: string, choices: readonly Choice[]): Html => {
    const options = choices.map(
      ([value, text]) =>
        markup`<option value="${value || NO_NAME}"${value === query[key]?.toString() && markup` selected`}>${text}</option>`,
    );
    return markup`<div><label for="${key}">${label}</label><select id="${key}" name="${key}"><option value="">${any}</option>${options}</select></div>`;
  };
  const date = (key: 'from' | 'to', label: string): Html =>
    markup`<div><label for="${key}">${label}</label><input id="${key}" name="${key}" type="date" value="${query[key]}"></div>`;
  const carried = (['state', 'only'] as const).map(
    (key) => query[key] && markup`<input type="hidden" name="${key}" value="${query[key]}">`,
  );
  const spans = including([1, ...SPANS_IN_DAYS], days).sort((a, b) => a - b);

  return markup`<form class="find" role="search">${carried}
<div class="search"><input type="search" name="q" value="${q}" aria-label="Search" placeholder="Title, repository, #12 or a link"><button class="primary">Search</button></div>
<div class="fields">${[
    select(
      'repository',
      'Repository',
      'Any',
      including(names.repositories, query.repository).map((name) => [name, repositoryLabel(name)]),
    ),
    select('cause', 'Cause of failure', 'Any', Object.entries(CAUSE_LABELS)),
    select(
      'model',
      'Model',
      'Any',
      including(names.models, query.model).map((name) => [name, modelLabel(name)]),
    ),
    select(
      'days',
      'Period',
      'Any time',
      spans.map((span) => [String(span), span === 1 ? 'Today (UTC)' : `Last ${span} days`]),
    ),
  ]}</div>
<div class="more"><details${[issue, from, to, pull, verdict, sort].some(Boolean) && markup` open`}><summary>More filters</summary><div class="fields">${[
    markup`<div><label for="issue">Issue or PR number</label><input id="issue" name="issue" inputmode="numeric" value="${issue}"></div>`,
    select('sort', 'Order', 'Newest first', [['cost', 'Costliest first']]),
    select(
      'pull',
      'Pull request',
      'Any',
      Object.entries(PULL_FILTERS).map(([value, { label }]) => [value, label]),
    ),
    select('verdict', 'Its verdict', 'Any', Object.entries(JUDGEMENT_LABELS)),
    date('from', 'Started from'),
    date('to', 'Started up to'),
  ]}</div></details><button>Apply filters</button></div></form>`;
}

/** A value from the address stays chosen, even if no run has it. */
function including<Value>(values: readonly Value[], chosen: Value | undefined): Value[] {
  return chosen === undefined || values.includes(chosen) ? [...values] : [...values, chosen];
}
