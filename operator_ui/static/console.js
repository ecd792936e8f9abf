// What the supervisors' pages need: parts that renew themselves, and hearing a name.
import "./clips.js";

const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

async function fetched(url) {
  const reply = await fetch(url).catch(() => null);
  if (reply?.redirected || reply?.status === 404) location.reload();
  return reply?.ok && !reply.redirected ? reply.text() : null;
}

async function keepFresh(part) {
  for (;;) {
    await pause(1000);
    if (document.hidden || !document.getElementById("updating").checked) continue;
    const html = await fetched(part.dataset.refresh);
    document.getElementById("stale").hidden = html !== null;
    if (html !== null) part.innerHTML = html;
  }
}

async function reloadWhenDone() {
  do await pause(500);
  while ((await fetched(location.href))?.includes("<div data-wait>") ?? true);
  location.reload();
}

document.querySelectorAll("[data-refresh]").forEach(keepFresh);
document.querySelectorAll("[data-wait]").forEach(reloadWhenDone);
for (const button of document.querySelectorAll(".hear")) {
  const { dataset, elements } = button.form;
  button.onclick = () => {
    const text = elements.respelling.value || elements.name.value;
    new Audio(`${dataset.speech}?${new URLSearchParams({ text })}`).play();
  };
}
