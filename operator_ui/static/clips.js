// Plays the recordings of a call's turns, one at a time.
const SLOW = 0.65;
let current = null;
let queue = [];

const rate = () => (document.querySelector(".slow[aria-pressed=true]") ? SLOW : 1);

function follow(clip) {
  const audio = clip.querySelector("audio");
  const played = clip === current && audio.duration ? audio.currentTime / audio.duration : 0;
  clip.style.setProperty("--played", `${100 * played}%`);
  clip.querySelector(".play").ariaPressed = String(clip === current);
  if (clip === current) requestAnimationFrame(() => follow(clip));
}

export function stop() {
  current?.querySelector("audio").pause();
  [current, queue] = [null, []];
}

// Resolves to false if the browser allows no sound yet. `from` is a share of the first clip.
export async function play([clip, ...rest], from = 0) {
  stop();
  if (!clip) return true;
  [current, queue] = [clip, rest];
  const audio = clip.querySelector("audio");
  Object.assign(audio, { currentTime: from * audio.duration || 0, onended: () => play(queue) });
  audio.defaultPlaybackRate = audio.playbackRate = rate();
  clip.closest("li").scrollIntoView({ block: "nearest" });
  follow(clip);
  try {
    await audio.play();
  } catch (error) {
    if (error.name !== "AbortError") stop();
    return error.name !== "NotAllowedError";
  }
  return true;
}

document.addEventListener("click", ({ target, clientX }) => {
  const [clip, slow] = [target.closest(".clip"), target.closest(".slow")];
  const waveform = clip && target.closest("svg")?.getBoundingClientRect();
  if (waveform) play([clip], (clientX - waveform.left) / waveform.width);
  else if (clip) play(clip === current ? [] : [clip]);
  else if (target.closest("#play-all")) play(document.querySelectorAll(".clip"));
  else if (slow) {
    slow.ariaPressed = String(slow.ariaPressed !== "true");
    if (current) current.querySelector("audio").playbackRate = rate();
  }
});
