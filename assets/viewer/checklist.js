// Keeps the set-up page's checks current, also through a restart of the server.
async function followChecks(checks) {
  const notice = document.querySelector('#checks-connection');
  let shown;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    if (document.hidden) continue;
    const response = await fetch(checks.dataset.source, { signal: AbortSignal.timeout(30_000) }).catch(() => undefined);
    const text = response?.ok ? await response.text().catch(() => undefined) : undefined;
    const problem = [401, 403].includes(response?.status) ? 'signed-out' : text === undefined && 'unreachable';
    for (const line of notice.children) line.hidden = line.dataset.problem !== problem;
    checks.classList.toggle('is-stale', Boolean(problem));
    if (problem || text === shown) continue;
    shown = text;
    checks.replaceChildren(...new DOMParser().parseFromString(text, 'text/html').body.childNodes);
  }
}

if (document.querySelector('#checks')) followChecks(document.querySelector('#checks'));
