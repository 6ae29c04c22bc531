"""What happens to a sound on its way to a microphone."""

import numpy as np
from scipy import signal


def pink_noise(size, rng):
    """Unit power."""
    spectrum = np.fft.rfft(rng.standard_normal(size))
    spectrum[0] = 0
    noise = np.fft.irfft(spectrum / np.sqrt(np.maximum(np.arange(len(spectrum)), 1)), size)
    return noise / noise.std()


def band_pass(samples, rate, low, high):
    return signal.sosfilt(signal.butter(4, [low, high], "bandpass", fs=rate, output="sos"), samples)


def room(samples, rate, snr, rng):
    """0.5 s of reverberation as strong as the sound, a 200-5000 Hz band, and pink noise ``snr`` dB down."""
    times = np.arange(int(0.5 * rate)) / rate
    response = rng.standard_normal(len(times)) * 10 ** (-3 * times / 0.5)
    response /= np.linalg.norm(response)
    response[0] = 1
    heard = band_pass(signal.fftconvolve(samples, response)[: len(samples)], rate, 200, 5000)
    heard += pink_noise(len(heard), rng) * heard.std() * 10 ** (-snr / 20)
    return (0.5 * heard / np.abs(heard).max()).astype(np.float32)
