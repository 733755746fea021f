// Waveforms. `first` and `last` are the view's ends in samples, and need not be whole.

const DOT_PIXELS = 5; // from this distance on, each sample gets a dot

function blankCanvas(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  return canvas.getContext("2d");
}

function extremes(samples, first, last) {
  let low = Infinity;
  let high = -Infinity;
  for (let at = Math.max(Math.floor(first), 0); at <= last && at < samples.length; at++) {
    if (samples[at] < low) low = samples[at];
    if (samples[at] > high) high = samples[at];
  }
  return low <= high ? [low, high] : [0, 0];
}

function peakOf(channels, first, last) {
  return Math.max(...channels.flatMap((samples) => extremes(samples, first, last).map(Math.abs)));
}

function drawWaveform(canvas, channels, first, last, peak) {
  const pen = blankCanvas(canvas);
  const { width } = canvas;
  const height = canvas.height / channels.length;
  const perPixel = (last - first) / width;
  pen.fillStyle = pen.strokeStyle = getComputedStyle(canvas).color;
  pen.lineWidth = devicePixelRatio;
  channels.forEach((samples, row) => {
    const y = (value) => height * (row + 0.5 - (0.45 * value) / (peak || 1));
    if (perPixel > 2) {
      for (let x = 0; x < width; x++) {
        const [low, high] = extremes(samples, first + x * perPixel, first + (x + 1) * perPixel);
        pen.fillRect(x, y(high) - 0.5, 1, y(low) - y(high) + 1);
      }
      return;
    }
    const dot = 1 / perPixel >= DOT_PIXELS * devicePixelRatio ? 4 * devicePixelRatio : 0;
    pen.beginPath();
    for (let at = Math.max(Math.floor(first), 0); at <= last + 1 && at < samples.length; at++) {
      const x = (at - first) / perPixel;
      pen.lineTo(x, y(samples[at]));
      pen.fillRect(x - dot / 2, y(samples[at]) - dot / 2, dot, dot);
    }
    pen.stroke();
  });
}
