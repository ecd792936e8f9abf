// One task on the desk: completion, the keys, and sending with a moment to undo.
import { play, stop } from "./clips.js";

const UNDO = 1500; // Milliseconds.
const AFTER_CHIME = 350;
const TOUCH_EVERY = 1000;

export class Task {
  sent = ""; // The outcome, once it is on its way.
  #listening = new AbortController();
  #steps = Promise.resolve();
  #latest = {};
  #touched = -Infinity;
  #pending = null;

  constructor(id, form, desk) {
    Object.assign(this, { id, form, desk });
    this.missing = this.field = form.querySelector(".missing input");
    const on = (target, type, handler) =>
      target.addEventListener(type, handler, { signal: this.#listening.signal });
    on(window, "keydown", (event) => this.#key(event));
    on(window, "pointerdown", () => this.#touch());
    on(form, "input", () => this.#suggest());
    on(form, "focusin", ({ target }) => this.#focus(target));
    on(form, "click", ({ target }) => this.#click(target));
    on(form, "submit", (event) => {
      event.preventDefault();
      this.#then(() => this.#decide(event.submitter));
    });
    (this.missing ?? form.querySelector(".actions button:enabled"))?.focus();
    this.#countDown();
    const began = performance.now() - 1000 * form.dataset.waited;
    this.timers = [
      setTimeout(() => this.#replay(), AFTER_CHIME),
      setInterval(() => {
        const waited = new Date(performance.now() - began).toISOString();
        this.#part("waited").textContent = waited.slice(14, 19).replace(/^0/, "");
      }, 500),
    ];
  }

  close() {
    this.#listening.abort();
    [...this.timers, this.#pending?.timer].forEach(clearTimeout);
    stop();
    this.form.parentElement.replaceChildren();
  }

  #part = (id) => this.form.querySelector(`#${id}`);
  #options = () => [...this.form.querySelectorAll("[role=option]")];
  #selected = () => this.form.querySelector("[aria-selected=true]");
  #names = () => Object.fromEntries(new FormData(this.form));

  async #replay() {
    const turns = JSON.parse(this.form.dataset.played);
    const clips = turns.map((turn) => this.form.querySelector(`[data-turn="${turn}"]`));
    if (!(await play(clips))) this.desk.notify("muted");
  }

  #countDown() {
    const duration = 1000 * this.form.dataset.patience;
    this.#part("patience").animate({ scale: ["1 1", "0 1"] }, { duration, fill: "forwards" });
  }

  #touch() {
    if (performance.now() - this.#touched < TOUCH_EVERY) return;
    this.#touched = performance.now();
    this.#countDown();
    this.desk.post(`${this.form.dataset.url}/touch`).catch(() => {});
  }

  // Steps run in the order of the keys that caused them, however fast those came.
  #then(step) {
    this.#steps = this.#steps.then(step);
  }

  async #load(path, fields, id) {
    const url = `${this.form.dataset.url}/${path}?${new URLSearchParams(fields)}`;
    const reply = await fetch(url, { redirect: "error" }).catch(() => null);
    const html = reply?.ok && (await reply.text().catch(() => ""));
    if (html && this.#part(id)) this.#part(id).innerHTML = html;
    return Boolean(html);
  }

  #suggest() {
    const { dataset, name, selectionEnd, selectionStart, value } = this.field;
    // A name that is all selected is about to be replaced, so its rivals are offered.
    const typed = selectionEnd - selectionStart === value.length ? "" : value;
    this.#latest[name] = typed;
    this.#undo();
    this.#then(async () => {
      if (this.#latest[name] !== typed) return;
      this.#select(null);
      const fields = { ...this.#names(), [name]: typed, item: dataset.item };
      const shown = await this.#load("suggestions", fields, "offers");
      if (shown && typed.trim()) this.#select(this.#options()[0]);
    });
  }

  // What was typed in a field stands for the name that is highlighted.
  #complete(field) {
    if (this.#selected()) field.value = this.#selected().dataset.name;
    this.#select(null);
    field.removeAttribute("aria-activedescendant");
  }

  #focus(target) {
    if (!target.dataset.item || target === this.field) return;
    const left = this.field;
    this.#then(() => this.#complete(left));
    this.field = target;
    target.select();
    this.#suggest();
  }

  #select(option) {
    for (const other of this.#options()) other.ariaSelected = String(other === option);
    if (option) this.field.setAttribute("aria-activedescendant", option.id);
    else this.field.removeAttribute("aria-activedescendant");
  }

  #pick(option) {
    if (!option) return;
    this.#undo();
    this.#select(option);
    this.field.value = option.dataset.name;
    this.field.focus();
    this.field.select();
    if (this.#part("matches")) this.#then(() => this.#load("listings", this.#names(), "matches"));
  }

  #click(target) {
    this.#touch();
    if (target.closest("#undo button")) this.#undo();
    else if (target.closest("#replay, .slow")) this.#replay();
    else this.#pick(target.closest("[role=option]"));
  }

  #key(event) {
    this.#touch();
    if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && (event.repeat || this.#pending)) {
      event.preventDefault();
      if (!event.repeat) this.#send();
    } else if (event.key === "Escape") {
      if (this.#pending || !this.field) return this.#undo();
      this.field.value = "";
      this.field.focus();
      this.#suggest();
    } else if (this.field && ((step && event.target === this.field) || /^[1-9]$/.test(event.key))) {
      event.preventDefault();
      this.#then(() => {
        const options = this.#options();
        this.#pick(options[step ? options.indexOf(this.#selected()) + step : event.key - 1]);
      });
    }
  }

  #decide({ value: outcome, dataset }) {
    if (outcome === "named") {
      this.#complete(this.field);
      if (!this.missing.value.trim()) {
        this.desk.notify(this.field === this.missing ? "pick" : "");
        return this.missing.focus();
      }
    }
    // A second Enter may have come while the suggestions were awaited.
    if (this.#pending?.fields.outcome === outcome) return void this.#send();
    if (this.sent) return;
    this.#undo();
    const names = this.#names();
    this.#pending = { fields: { ...names, outcome }, timer: setTimeout(() => this.#send(), UNDO) };
    this.#part("undo").hidden = false;
    const what = dataset.text ?? Object.values(names).filter(Boolean).join(", ");
    this.#part("sending").textContent = `${this.desk.texts.sending}: ${what}`;
    this.desk.notify("");
  }

  #undo() {
    clearTimeout(this.#pending?.timer);
    this.#pending = null;
    this.#part("undo").hidden = true;
  }

  async #send() {
    const { fields } = this.#pending;
    this.#undo();
    this.sent = fields.outcome;
    const answer = await this.desk
      .post(`${this.form.dataset.url}/verdict`, fields)
      .then((reply) => reply.json())
      .catch(() => ({ error: "failed" }));
    if (!answer.error) return;
    this.sent = "";
    this.desk.notify(answer.error);
    this.form.elements[`name-${answer.item}`]?.focus();
  }
}
