// Power spectra of Hann-windowed frames, by Cooley and Tukey's radix-2 transform.

class Spectrum {
  constructor(size) {
    const table = (value) => Float64Array.from({ length: size }, (_, at) => value(at));
    this.size = size;
    this.window = table((at) => (4 / size) * Math.sin((Math.PI * (at + 0.5)) / size) ** 2); // a full-scale sine reads 1
    this.cos = table((at) => Math.cos((2 * Math.PI * at) / size));
    this.sin = table((at) => -Math.sin((2 * Math.PI * at) / size));
    this.reversed = new Uint32Array(size);
    for (let at = 1; at < size; at++) this.reversed[at] = (this.reversed[at >> 1] >> 1) | (at & 1 ? size >> 1 : 0);
    this.real = new Float64Array(size);
    this.imaginary = new Float64Array(size);
  }

  // Adds the frame around `centre` to the size / 2 bins of `power`.
  add(samples, centre, power) {
    const { size, real, imaginary, cos, sin } = this;
    imaginary.fill(0);
    for (let at = 0, source = centre - size / 2; at < size; at++, source++) {
      real[this.reversed[at]] = source >= 0 && source < samples.length ? samples[source] * this.window[at] : 0;
    }
    for (let half = 1; half < size; half *= 2) {
      const stride = size / (2 * half);
      for (let start = 0; start < size; start += 2 * half) {
        for (let a = start, b = start + half, turn = 0; a < start + half; a++, b++, turn += stride) {
          const re = real[b] * cos[turn] - imaginary[b] * sin[turn];
          const im = real[b] * sin[turn] + imaginary[b] * cos[turn];
          real[b] = real[a] - re;
          imaginary[b] = imaginary[a] - im;
          real[a] += re;
          imaginary[a] += im;
        }
      }
    }
    for (let bin = 0; bin < size / 2; bin++) power[bin] += real[bin] * real[bin] + imaginary[bin] * imaginary[bin];
  }
}
