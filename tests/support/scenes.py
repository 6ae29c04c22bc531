"""Synthesised music, words and calls, for tests that need sounds with a known identity."""

import numpy as np
from scipy import signal

RATE = 32_000
_VOWELS = {"a": (730, 1090, 2440), "i": (270, 2290, 3010), "u": (300, 870, 2240), "e": (530, 1840, 2480)}


def tune(seconds, seed):
    """Three voices of decaying notes at random pitches. No passage resembles another."""
    rng, samples = np.random.default_rng(seed), np.zeros(int((seconds + 1) * RATE))
    time = np.arange(RATE // 2) / RATE
    for start in rng.uniform(0, seconds, int(12 * seconds)):
        pitch = 150 * 2 ** rng.uniform(0, 3)
        note = sum(np.sin(2 * np.pi * pitch * k * time) / k for k in range(1, 5)) * np.exp(-9 * time)
        samples[int(start * RATE) :][: len(note)] += note
    samples = samples[: int(seconds * RATE)] + 0.003 * rng.standard_normal(int(seconds * RATE))
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32)


def word(vowels, pitch=120.0, seconds=0.6, size=1.0):
    """A voice gliding through ``vowels``. ``size`` scales its formants, as another speaker's throat would."""
    count = int(seconds * RATE)
    place = np.linspace(0, 1, count)
    phase = 2 * np.pi * np.cumsum(pitch * (1.1 - 0.2 * place)) / RATE
    stops = np.linspace(0.15, 0.85, len(vowels))
    formants = [size * np.interp(place, stops, [_VOWELS[v][k] for v in vowels]) for k in range(3)]
    samples = np.zeros(count)
    for harmonic in range(1, int(3800 / pitch)):
        hertz = harmonic * pitch * (1.1 - 0.2 * place)
        gain = np.prod([f**2 / np.hypot(f**2 - hertz**2, 100 * hertz) for f in formants], axis=0)
        samples += gain / harmonic * np.sin(harmonic * phase)
    samples *= signal.windows.tukey(count, 0.3)
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32)


def chirp(low, high, seconds=0.3):
    time = np.arange(int(seconds * RATE)) / RATE
    return (0.5 * signal.chirp(time, low, seconds, high) * np.hanning(len(time))).astype(np.float32)


def stroke(seed, centre=3000.0, decay=25.0):
    """A drum-like burst of noise. Other seeds are other takes of the same instrument."""
    noise = np.random.default_rng(seed).standard_normal(RATE // 3)
    body = signal.sosfilt(
        signal.butter(1, [centre / 2, centre * 2], "bandpass", fs=RATE, output="sos"), noise
    )
    return (0.5 * body / np.abs(body).max() * np.exp(-decay * np.arange(len(body)) / RATE)).astype(np.float32)


def take(seconds, events, seed=0, noise=0.03):
    """White noise with ``events``, given as (second, samples)."""
    samples = noise * np.random.default_rng(seed).standard_normal(int(seconds * RATE), np.float32)
    for second, event in events:
        samples[int(second * RATE) :][: len(event)] += event
    return samples
