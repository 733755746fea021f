// Spectrograms, on a linear axis from 0 Hz up.

const RANGE_DB = 90;
const LEAST_COLUMNS = 400;
const HEAT = [[0, 0, 4], [60, 15, 110], [150, 42, 128], [230, 85, 95], [253, 165, 110], [252, 250, 190]];
const PALETTE = Uint8ClampedArray.from({ length: 4 * 256 }, (_, at) => {
  const place = ((at >> 2) / 256) * (HEAT.length - 1);
  const [below, above] = HEAT.slice(Math.floor(place));
  return at % 4 === 3 ? 255 : below[at % 4] + (place % 1) * (above[at % 4] - below[at % 4]);
});

// Frames overlap at any zoom, so that no click falls between two of them, and get shorter as the view does.
function spectrogramOf(channels, first, last, sr) {
  const size = 2 ** Math.round(Math.log2(Math.max(32, Math.min(0.016 * sr, (last - first) / 4, 512))));
  const columns = Math.max(LEAST_COLUMNS, Math.ceil((last - first) / (size / 2)));
  const bins = size / 2;
  const spectrum = new Spectrum(size);
  const power = new Float32Array(columns * bins);
  for (let column = 0; column < columns; column++) {
    const centre = Math.round(first + ((column + 0.5) * (last - first)) / columns);
    for (const samples of channels) spectrum.add(samples, centre, power.subarray(column * bins));
  }
  let top = 0;
  for (let at = 0; at < power.length; at++) top = Math.max(top, (power[at] /= channels.length));
  return { power, columns, bins, top, sr };
}

function drawSpectrogram(canvas, { power, columns, bins, sr }, top, topHz) {
  const image = new ImageData(columns, bins);
  const pixels = new Uint32Array(image.data.buffer);
  const colours = new Uint32Array(PALETTE.buffer);
  for (let column = 0; column < columns; column++) {
    for (let bin = 0; bin < bins; bin++) {
      const level = 1 + (10 * Math.log10(power[column * bins + bin] / (top || 1))) / RANGE_DB;
      pixels[(bins - 1 - bin) * columns + column] = colours[Math.round(255 * Math.max(level, 0))];
    }
  }
  const picture = new OffscreenCanvas(columns, bins);
  picture.getContext("2d").putImageData(image, 0, 0);
  const pen = blankCanvas(canvas);
  const height = (canvas.height * sr) / 2 / topHz;
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, 0, canvas.height - height, canvas.width, height);

  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "10px system-ui, sans-serif", fillStyle: "white", strokeStyle: "#000a", lineWidth: 3 });
  for (const [share, y] of [[1, 10], [0.5, canvas.clientHeight / 2 + 4]]) {
    const label = `${+((share * topHz) / 1000).toPrecision(3)} kHz`;
    pen.strokeText(label, 3, y);
    pen.fillText(label, 3, y);
  }
}
