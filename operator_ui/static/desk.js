// The desk: keeps the event stream open, and shows what the server says.
import { Task } from "./task.js";

const SILENCE = 8000; // Milliseconds without a ping after which the stream counts as dead.
const RETRY = 700;
const byId = (id) => document.getElementById(id);
const texts = JSON.parse(byId("desk").dataset.texts);
const title = document.title;
let task = null;
let sound = null; // Browsers allow sound only after a key or a click.

const notify = (text) => (byId("notice").textContent = texts[text] ?? text);

async function post(url, fields = {}) {
  const body = new URLSearchParams({ ...fields, csrf_token: byId("desk").dataset.token });
  const reply = await fetch(url, { method: "POST", body });
  if (reply.redirected) location.reload(); // The session has ended.
  return reply;
}

function chime() {
  if (!sound) return;
  [660, 880].forEach((frequency, n) => {
    const [at, gain] = [sound.currentTime + 0.11 * n, new GainNode(sound)];
    const tone = new OscillatorNode(sound, { frequency });
    gain.gain.setValueAtTime(0.15, at).exponentialRampToValueAtTime(0.001, at + 0.25);
    tone.connect(gain).connect(sound.destination);
    tone.start(at);
    tone.stop(at + 0.25);
  });
}

function show({ ready, task: id, waiting, html }, online = true) {
  if (task && task.id !== id) {
    const told = { transfer: "transferred", "": ready ? "gone" : "missed" }[task.sent] ?? "sent";
    notify(online && (task.sent || sessionStorage.ready === "true") ? told : "");
    task.close();
    task = null;
  }
  if (html) {
    byId("work").innerHTML = html;
    task = new Task(id, byId("task"), { post, notify, texts });
    notify("");
    chime();
  }
  byId("ready").ariaChecked = String(ready);
  byId("ready").disabled = !online;
  byId("silent").hidden = !ready || Boolean(sound);
  byId("waiting").textContent = waiting;
  byId("status").textContent = texts[!online ? "offline" : task ? "busy" : ready ? "ready" : "away"];
  document.title = task ? `● ${texts.busy}` : title;
}

function setReady(ready) {
  sessionStorage.ready = ready;
  notify("");
  post("/desk/ready", { ready }).catch(() => notify("failed"));
}

function connect() {
  const events = new EventSource("/desk/events");
  let [first, watchdog] = [true, 0];
  const lost = async () => {
    events.close();
    clearTimeout(watchdog);
    show({ ready: false, waiting: 0 }, false);
    const page = await fetch("/desk", { signal: AbortSignal.timeout(SILENCE) }).catch(() => null);
    if (page?.redirected) location.reload();
    else setTimeout(connect, RETRY);
  };
  const alive = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(lost, SILENCE);
  };
  alive();
  events.onerror = lost;
  events.addEventListener("ping", alive);
  events.onmessage = ({ data }) => {
    const state = JSON.parse(data);
    alive();
    show(state);
    // After a reload or a restart, the operator is as ready as before.
    if (first && !state.ready && sessionStorage.ready === "true") setReady(true);
    else sessionStorage.ready = state.ready;
    first = false;
  };
  addEventListener("pagehide", () => events.close());
}

for (const gesture of ["keydown", "pointerup"]) {
  addEventListener(gesture, () => {
    (sound ??= new AudioContext()).resume();
    byId("silent").hidden = true;
  });
}
byId("ready").onclick = () => setReady(byId("ready").ariaChecked !== "true");
addEventListener("keydown", (event) => {
  const button = document.querySelector(`[data-key="${CSS.escape(event.code.replace("Key", ""))}"]`);
  if (event.altKey && !event.ctrlKey && !event.metaKey && button) {
    event.preventDefault();
    if (!event.repeat) button.click();
  }
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
show({ ready: false, waiting: 0 }, false);
connect();
