// What one clip's player shows and plays. Every time is in seconds on the whole clip's clock.

const AROUND_SECONDS = 0.75; // heard on each side of a fault
const FEWEST_SAMPLES = 16;
const PLAYHEAD_STEP_MS = 50; // every frame would take most of a core where there is no graphics card

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Player {
  static playing = null;
  static all = new WeakMap();

  static of(element) {
    if (!Player.all.has(element)) Player.all.set(element, new Player(element));
    return Player.all.get(element);
  }

  constructor(element) {
    Object.assign(this, JSON.parse(element.dataset.player), { element, loops: true, voice: null, audio: null, loading: null });
    this.signal = this.signals.find(({ name }) => name === "processed");
    this.sr = this.signal.sr;
    const first = this.find(".lanes .mark")?.dataset.channel;
    this.channel = this.channels > 2 ? +(first ?? 0) : null; // null is both
    this.passage = this.passageAt(this.focus);
    this.view = [this.passage.start, this.passage.end];
    this.cursor = this.passage.start;
  }

  find(selector) {
    return this.element.querySelector(selector);
  }

  complain(text) {
    Object.assign(this.find(".trouble"), { hidden: !text, textContent: text });
  }

  spelt(time) {
    return this.hasRate ? `${time.toFixed(3)} s` : `sample ${Math.round(time * this.sr)}`;
  }

  get time() {
    return this.voice ? this.passage.start + this.voice.seconds : this.cursor;
  }

  passageAt(time) {
    const distance = ({ start, end }) => Math.abs(time - clamp(time, start, end));
    return this.passages.reduce((best, passage) => (distance(passage) < distance(best) ? passage : best));
  }

  // A mono signal beside wider ones stands for each of their channels.
  channelsOf(signal) {
    const channels = this.audio.get(signal);
    if (this.channel === null || channels.length === 1) return channels;
    return [channels[this.channel] ?? new Float32Array(channels[0].length)];
  }

  load() {
    const loads = () => this.signals.map(async (signal, at) => [signal, await loadChannels(this.passage.scripts[at], signal.fileSr)]);
    const loading = (this.loading ??= Promise.all(loads()).then(
      (loaded) => {
        if (this.loading !== loading) return; // another passage was chosen meanwhile
        this.audio = new Map(loaded);
        this.complain("");
        this.draw();
        if (Player.playing === this) this.play();
      },
      (error) => {
        if (this.loading !== loading) return;
        this.loading = null;
        this.pause();
        this.complain(`No audio: ${error.message}`);
      },
    ));
  }

  unload() {
    this.audio = this.loading = null;
    for (const canvas of this.element.querySelectorAll("canvas")) canvas.width = 0;
  }

  // At most once a frame, however many things have changed.
  draw() {
    showState(this);
    this.drawing ??= requestAnimationFrame(() => {
      this.drawing = null;
      if (!this.element.clientWidth) return;
      if (this.audio) drawLanes(this);
      drawAxis(this);
      drawMarks(this);
      drawPlayhead(this);
    });
  }

  // The span of this length around `centre`, moved to lie inside the passage.
  within(centre, seconds) {
    const { start, end } = this.passage;
    const from = Math.max(Math.min(centre - seconds / 2, end - seconds), start);
    return [from, Math.min(from + seconds, end)];
  }

  look(centre, seconds) {
    this.view = this.within(centre, Math.max(seconds, FEWEST_SAMPLES / this.sr));
    if (this.voice) this.play();
    this.draw();
  }

  // Stops, and puts the cursor at a time. If the page has no audio within `slack` of it, it says so and returns false.
  goTo(time, slack = 1 / this.sr) {
    this.pause();
    const passage = this.passageAt(time);
    const isHeld = Math.abs(clamp(time, this.start, this.end) - clamp(time, passage.start, passage.end)) <= slack;
    this.complain(isHeld ? "" : `The page does not hold the audio at ${this.spelt(time)}. It leaves out the hatched parts.`);
    if (!isHeld) return false;
    if (passage !== this.passage) {
      this.unload();
      Object.assign(this, { passage, view: [passage.start, passage.end] });
      this.load();
    }
    this.cursor = this.focus = clamp(time, passage.start, passage.end);
    const [from, to] = this.view;
    if (this.cursor < from || this.cursor > to) this.look(this.cursor, to - from);
    return true;
  }

  playAround(start, end) {
    if (!this.goTo(start)) return;
    end = clamp(end, this.focus, this.passage.end);
    this.look((this.focus + end) / 2, end - this.focus + 2 * AROUND_SECONDS);
    this.play(this.view[0]);
  }

  // Plays what is in view, or enough around it to hear.
  play(from = this.voice ? this.passage.start + this.voice.handover : this.cursor) {
    if (Player.playing !== this) Player.playing?.pause();
    Player.playing = this;
    this.voice?.stop();
    this.voice = null;
    const [first, last] = this.within((this.view[0] + this.view[1]) / 2, Math.max(this.view[1] - this.view[0], 2 * AROUND_SECONDS));
    this.cursor = from >= first && from < last - FADE_SECONDS ? from : first;
    showState(this);
    if (!this.audio) return this.load();
    const { start } = this.passage;
    const voice = new Voice(this.channelsOf(this.signal), this.signal, this.cursor - start, last - start, () => {
      if (this.loops) this.play(first);
      else this.pause(first);
    });
    this.voice = voice;
    const follow = () => {
      if (this.voice !== voice) return;
      drawPlayhead(this);
      setTimeout(follow, PLAYHEAD_STEP_MS);
    };
    follow();
  }

  pause(at = this.time) {
    this.cursor = at;
    this.voice?.stop();
    this.voice = null;
    if (Player.playing === this) Player.playing = null;
    showState(this);
    drawPlayhead(this);
  }
}
