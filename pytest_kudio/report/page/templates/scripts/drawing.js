// A player's pictures: its lanes, time axis, marks and playhead.

const TICK_PIXELS = 110;
const SAMPLE_AXIS_SAMPLES = 400; // a view this short is labelled in samples

const percent = (time, [from, to]) => (100 * (time - from)) / (to - from);

// The stretch of time that an element of class "timed" covers.
function spanOf(element, player) {
  if (element.matches(".lanes")) return player.view;
  return element.matches(".overview") ? [player.start, player.end] : [+element.dataset.from, +element.dataset.to];
}

function cover(element, from, to, span) {
  const [left, right] = [Math.max(percent(from, span), 0), Math.min(percent(to, span), 100)];
  element.hidden = left > right;
  element.classList.toggle("late", left > 75);
  Object.assign(element.style, { left: `${left}%`, width: `${right - left}%` });
}

// Signals are drawn as they are played. The sides share their scales, and the difference has its own.
function drawLanes(player) {
  const lanes = player.signals.map((signal) => {
    const channels = player.channelsOf(signal);
    const [first, last] = player.view.map((time) => (time - player.passage.start) * signal.sr);
    const spectrogram = spectrogramOf(channels, first, last, signal.sr);
    return { signal, channels, first, last, spectrogram, peak: peakOf(channels, first, last) };
  });
  const topHz = Math.max(...player.signals.map(({ sr }) => sr / 2));
  for (const { signal, channels, first, last, spectrogram, peak } of lanes) {
    const peers = lanes.filter((lane) => (lane.signal.name === "difference") === (signal.name === "difference"));
    const lane = player.find(`.lane.${signal.name}`);
    drawWaveform(lane.querySelector(".wave"), channels, first, last, Math.max(...peers.map((peer) => peer.peak)));
    drawSpectrogram(lane.querySelector(".spectrum"), spectrogram, Math.max(...peers.map((peer) => peer.spectrogram.top)), topHz);
    const names = channels.length === 2 ? ["L", "R"] : [];
    lane.querySelector(".rows").replaceChildren(...names.map((textContent) => Object.assign(document.createElement("span"), { textContent })));
    const peakDb = 20 * Math.log10(peak) - signal.gainDb;
    lane.querySelector(".peak").textContent = peak ? `peak ${peakDb.toFixed(1).replace("-", "−")} dBFS` : "silent";
  }
}

function drawAxis(player) {
  const axis = player.find(".axis");
  const inSamples = !player.hasRate || (player.view[1] - player.view[0]) * player.sr <= SAMPLE_AXIS_SAMPLES;
  const span = player.view.map((time) => (inSamples ? time * player.sr : time));
  const least = Math.max(((span[1] - span[0]) * TICK_PIXELS) / Math.max(axis.clientWidth, 400), inSamples ? 1 : 0);
  const power = Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** power).find((size) => size >= least);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  axis.replaceChildren();
  for (let count = Math.ceil(span[0] / step); percent(count * step, span) < 100 - 6000 / axis.clientWidth; count++) {
    const tick = axis.appendChild(document.createElement("span"));
    tick.textContent = inSamples ? `${axis.children.length > 1 ? "" : "sample "}${count * step}` : `${(count * step).toFixed(decimals)} s`;
    tick.style.left = `${percent(count * step, span)}%`;
  }
}

function drawMarks(player) {
  const whole = [player.start, player.end];
  cover(player.find(".window"), ...player.view, whole);
  player.element.querySelectorAll(".absent").forEach((gap, at) => {
    cover(gap, player.passages[at - 1]?.end ?? player.start, player.passages[at]?.start ?? player.end, whole);
  });
  for (const mark of player.element.querySelectorAll(".mark")) {
    const { start, end, channel } = mark.dataset;
    cover(mark, +start, +end, spanOf(mark.parentElement, player));
    const elsewhere = channel !== "" && player.channel !== null && +channel !== player.channel;
    mark.hidden ||= elsewhere && mark.parentElement.matches(".lanes");
  }
  // Of labels that would overprint, the first finding's shows. Zooming in parts them.
  const shown = [];
  for (const mark of player.element.querySelectorAll(".lanes .mark:not([hidden])")) {
    const label = mark.firstElementChild.getBoundingClientRect();
    const isCrowded = shown.some((other) => label.left < other.right && other.left < label.right);
    if (!mark.classList.toggle("crowded", isCrowded)) shown.push(label);
  }
}

function drawPlayhead(player) {
  const { time } = player;
  player.find(".clock").textContent = player.spelt(time);
  for (const playhead of player.element.closest("article").querySelectorAll(".timed > .playhead")) {
    if (playhead.closest(".clip[hidden]")) continue;
    const left = percent(time, spanOf(playhead.parentElement, player));
    playhead.hidden = left < 0 || left > 100;
    playhead.style.left = `${left}%`;
  }
}
