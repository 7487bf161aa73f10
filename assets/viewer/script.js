// The server writes and escapes all markup. This only moves it into place, and adds a few keys.
const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 5000;
/** A connection that has gone silent must not pass for a run with no news. */
const POLL_TIMEOUT_MS = 15_000;

const timeline = document.querySelector('#timeline');
const parse = (text) => new DOMParser().parseFromString(text, 'text/html');

function get(parameters, timeoutMs = 30_000) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return fetch(url, { signal: AbortSignal.timeout(timeoutMs) });
}

async function loadBulk({ target: fold }) {
  const placeholder = fold.open && fold.querySelector(':scope > [data-event]');
  if (!placeholder) return;
  try {
    const response = await get({ event: placeholder.dataset.event });
    if (!response.ok) throw new Error(`status ${response.status}`);
    placeholder.replaceWith(...parse(await response.text()).body.childNodes);
  } catch (error) {
    placeholder.textContent = `Could not load this (${error.message}). Fold and unfold it to try again.`;
  }
}

/** Leaves alone the parts that have not changed, and with them the reader's focus, selection and open folds. */
function update(old, fresh) {
  if (old.nodeName === 'DETAILS' && old.firstChild.isEqualNode(fresh.firstChild)) return;
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE || old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((node, index) => (olds[index] ? update(olds[index], node) : old.append(node)));
  olds.slice(freshes.length).forEach((node) => node.remove());
}

function apply(changes) {
  const isFollowing = scrollY > 0 && innerHeight + scrollY >= document.documentElement.scrollHeight - 40;
  const outcome = changes.querySelector('#outcome');
  if (outcome) document.querySelector('#outcome').replaceWith(outcome);
  for (const fresh of changes.querySelectorAll('#run, body > ol > li')) {
    const old = document.getElementById(fresh.id);
    if (old) update(old, fresh);
    else timeline.append(fresh);
  }
  if (isFollowing) scrollTo(0, document.documentElement.scrollHeight);
}

/** The style sheet takes the signs of life off a page whose connection is not `live`. */
function showConnection(state, text = '', link = '') {
  if (document.body.dataset.connection === state) return;
  document.body.dataset.connection = state;
  const anchor = Object.assign(document.createElement('a'), { href: location.pathname, textContent: link });
  document.querySelector('#connection').replaceChildren(...(text ? [text] : []), ...(link ? [' ', anchor] : []));
}

async function follow() {
  const run = document.querySelector('#run').dataset;
  const isBusy = () => document.querySelector('#activity').hasChildNodes();
  showConnection('live');
  for (let isFirst = true; ; isFirst = false) {
    await new Promise((resolve) => setTimeout(resolve, isFirst || isBusy() ? BUSY_POLL_MS : IDLE_POLL_MS));
    if (document.hidden) continue;
    try {
      const outcome = document.querySelector('#outcome').dataset.version;
      const response = await get({ after: run.seq, wait: run.wait, outcome }, POLL_TIMEOUT_MS);
      if (response.status === 404)
        return showConnection('ended', 'No longer live: this link has been revoked, or the run was deleted.');
      if (response.status === 401 || response.status === 403)
        return showConnection('ended', 'No longer live: your sign-in has ended.', 'Sign in again');
      if (!response.ok) throw new Error(`status ${response.status}`);
      if (response.status === 200) apply(parse(await response.text()));
      showConnection('live');
    } catch {
      showConnection('lost', 'Not live: the server cannot be reached. Trying again…');
    }
  }
}

function onKey({ key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey) return;
  const current = document.activeElement.closest('#timeline > li');
  if (key === 'o' && current) {
    const folds = [...current.querySelectorAll('details')];
    const open = folds.some((fold) => !fold.open);
    for (const fold of folds) fold.open = open;
  } else if (key === 'j' || key === 'k') {
    const next = current
      ? current[key === 'j' ? 'nextElementSibling' : 'previousElementSibling']
      : [...timeline.children].find((entry) => entry.getBoundingClientRect().bottom > 0);
    next?.focus();
  }
}

if (timeline) {
  addEventListener('keydown', onKey);
  timeline.addEventListener('toggle', loadBulk, true);
  if ('live' in timeline.dataset) follow();
}
