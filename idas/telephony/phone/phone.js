const TEXTS = {
  en: {
    title: "Directory assistance", call: "Call", hangUp: "Hang up", try: "Try asking for",
    idle: "Press Call and allow the microphone.", calling: "Calling…", live: "Connected. Speak, or use the keys.",
    ended: "The call has ended.", failed: "The service did not answer.",
    microphone: "No microphone. Allow it, and open this page on localhost or over HTTPS.",
  },
  es: {
    title: "Información telefónica", call: "Llamar", hangUp: "Colgar", try: "Pruebe a pedir",
    idle: "Pulse Llamar y permita el micrófono.", calling: "Llamando…", live: "Conectado. Hable o use las teclas.",
    ended: "La llamada ha terminado.", failed: "El servicio no responde.",
    microphone: "No hay micrófono. Permítalo y abra esta página en localhost o por HTTPS.",
  },
};
const KEYS = ["1", "2 ABC", "3 DEF", "4 GHI", "5 JKL", "6 MNO", "7 PQRS", "8 TUV", "9 WXYZ", "*", "0", "#"];
const LINE_RATE = 8000;
const BUFFER = 0.06; // Seconds that playback runs behind, to ride out jitter.

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const about = await (await fetch("/about")).json();
const text = TEXTS[about.language] ?? TEXTS.en;
let socket = null;

function show(status) {
  byId("status").textContent = text[status];
  byId("call").textContent = socket ? text.hangUp : text.call;
  byId("call").classList.toggle("live", Boolean(socket));
  for (const key of byId("keypad").children) key.disabled = status !== "live";
}

function caption(who, words) {
  byId("captions").append(element("li", { className: who, textContent: words }));
  byId("captions").scrollTop = byId("captions").scrollHeight;
}

function press(key) {
  if (socket?.readyState !== WebSocket.OPEN) return;
  socket.send(key);
  caption("caller", key);
}

function player(context) {
  let next = 0;
  return (pcm) => {
    const buffer = context.createBuffer(1, pcm.length, LINE_RATE);
    buffer.copyToChannel(Float32Array.from(pcm, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    if (next < context.currentTime) next = context.currentTime + BUFFER;
    source.start(next);
    next += buffer.duration;
  };
}

async function dial() {
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true } });
  const input = new AudioContext();
  const output = new AudioContext({ sampleRate: LINE_RATE });
  await input.audioWorklet.addModule("/phone/microphone.js");
  const blocks = new AudioWorkletNode(input, "microphone", { numberOfOutputs: 0 });
  input.createMediaStreamSource(microphone).connect(blocks);
  const play = player(output);
  let outcome = "failed";

  socket = new WebSocket(`${location.origin.replace("http", "ws")}/call?rate=${input.sampleRate}`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    outcome = "ended";
    show("live");
  };
  socket.onmessage = ({ data }) => {
    if (typeof data !== "string") return play(new Int16Array(data));
    const message = JSON.parse(data);
    caption(message.who, message.text);
  };
  socket.onclose = () => {
    for (const track of microphone.getTracks()) track.stop();
    input.close();
    setTimeout(() => output.close(), 500);
    socket = null;
    byId("level").value = -60;
    show(outcome);
  };
  blocks.port.onmessage = ({ data }) => {
    if (socket?.readyState !== WebSocket.OPEN) return;
    socket.send(data);
    const power = data.reduce((sum, sample) => sum + (sample / 32768) ** 2, 0) / data.length;
    byId("level").value = 10 * Math.log10(power + 1e-9);
  };
  byId("captions").replaceChildren();
  show("calling");
}

for (const [key, letters] of KEYS.map((label) => label.split(" "))) {
  const button = element("button", { type: "button", textContent: key, onclick: () => press(key) });
  button.setAttribute("aria-label", key);
  button.append(element("small", { textContent: letters ?? "" }));
  byId("keypad").append(button);
}
for (const node of document.querySelectorAll("[data-text]")) node.textContent = text[node.dataset.text];
byId("examples").append(...about.examples.map((example) => element("li", { textContent: example })));
byId("hints").hidden = !about.examples.length;
byId("level").setAttribute("aria-label", "Microphone");
byId("call").onclick = async () => {
  if (socket) return socket.close();
  byId("call").disabled = true;
  await dial().catch(() => show("microphone"));
  byId("call").disabled = false;
};
document.addEventListener("keydown", ({ key, repeat }) => /^[0-9*#]$/.test(key) && !repeat && press(key));
document.documentElement.lang = about.language;
show("idle");
