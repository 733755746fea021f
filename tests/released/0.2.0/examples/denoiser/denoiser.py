"""A small spectral denoiser: a Wiener gain, with the noise estimated from the quietest frames."""

import numpy as np

FRAME, HOP = 512, 256
WINDOW = np.sqrt(np.hanning(FRAME + 1)[:-1])


def denoise(noisy: np.ndarray, floor: float = 0.1) -> np.ndarray:
    padded = np.pad(noisy, (HOP, FRAME))
    spectra = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, FRAME)[::HOP] * WINDOW)
    power = np.abs(spectra) ** 2
    # In steady noise, the lowest fifth of a bin's powers ends at 0.223 times their mean.
    noise = np.quantile(power, 0.2, axis=0) / 0.223
    gain = np.maximum(1 - 1.5 * noise / (power + 1e-20), floor)
    output = np.zeros(len(padded))
    for index, frame in enumerate(np.fft.irfft(spectra * gain) * WINDOW):
        output[index * HOP : index * HOP + FRAME] += frame
    return output[HOP : HOP + len(noisy)]
