// One stretch of one signal on its way to the speakers.

const FADE_SECONDS = 0.005; // a hard cut would sound like the clicks that we are listening for
const LEAD_SECONDS = 0.03; // a fade that is asked for at once comes too late
const contexts = new Map();

// A context at the audio's own rate, because a source node resamples crudely and adds images of its own.
function contextAt(sampleRate) {
  if (!contexts.has(sampleRate)) contexts.set(sampleRate, new AudioContext({ sampleRate }));
  return contexts.get(sampleRate);
}

class Voice {
  // `from` and `to` are seconds into the channels.
  constructor(channels, { sr, fileSr }, from, to, onEnd) {
    const context = (this.context = contextAt(fileSr));
    context.resume();
    const buffer = context.createBuffer(channels.length, channels[0].length, fileSr);
    channels.forEach((samples, at) => buffer.copyToChannel(samples, at));
    const speed = sr / fileSr;
    this.source = new AudioBufferSourceNode(context, { buffer, playbackRate: speed });
    const fader = new GainNode(context);
    this.stopper = new GainNode(context);
    this.source.connect(fader).connect(this.stopper).connect(context.destination);
    Object.assign(this, { from, to, began: context.currentTime + LEAD_SECONDS });

    // The audio's own ends are left as they are: a fault may lie there.
    const ends = this.began + to - from;
    const fade = Math.min(FADE_SECONDS, (to - from) / 2);
    if (from > 0) fader.gain.setValueAtTime(0, this.began).linearRampToValueAtTime(1, this.began + fade);
    if (to * sr < buffer.length - 1) fader.gain.setValueAtTime(1, ends - fade).linearRampToValueAtTime(0, ends);
    this.source.onended = onEnd;
    this.source.start(this.began, from * speed, (to - from) * speed);
  }

  get seconds() {
    return clamp(this.from + this.context.currentTime - this.began, this.from, this.to);
  }

  // Where it will be when a voice that is started now takes over.
  get handover() {
    return this.from + this.context.currentTime + LEAD_SECONDS - this.began;
  }

  stop() {
    const when = this.context.currentTime + LEAD_SECONDS;
    this.stopper.gain.setValueAtTime(1, when).linearRampToValueAtTime(0, when + FADE_SECONDS);
    this.source.onended = null;
    this.source.stop(when + FADE_SECONDS);
  }
}
