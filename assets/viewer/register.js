// The server reads the fields, and answers with what is wrong or with what to send to GitHub.
const form = document.querySelector('#register');

function showProblems(problems) {
  for (const name of ['owner', 'address', 'form']) {
    document.querySelector(`#${name}-problem`).textContent = problems[name] ?? '';
    form.elements[name]?.setAttribute('aria-invalid', String(name in problems));
    if (name in problems) form.elements[name]?.focus();
  }
}

form?.addEventListener('submit', async (event) => {
  event.preventDefault();
  const url = new URL(location.href);
  for (const name of ['address', 'owner']) url.searchParams.set(name, form.elements[name].value);
  url.searchParams.set('callback', new URL(form.dataset.callback, location.href));
  try {
    const { problems = {}, action, manifest } = await (await fetch(url)).json();
    showProblems(problems);
    if (!action) return;
    form.action = action;
    form.elements.manifest.value = JSON.stringify(manifest);
    form.submit();
  } catch {
    showProblems({ form: 'Fixwright did not take this. If it has been restarted, open the new link that it printed.' });
  }
});
