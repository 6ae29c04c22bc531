"""The demo's instruments. Each takes a random generator and gives a new variation of its sound."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from audiosearch.arrays import Floats

RATE = 32_000
_PENTATONIC = (0, 2, 4, 7, 9, 12, 14, 16)


def bell(random: Generator) -> Floats:
    pitch, ring = _note(random, 392), random.uniform(0.5, 0.8)
    partials = [
        (0.5, 0.4),
        (1, 1),
        (1.003, 0.4),
        (1.19, 0.45),
        (1.5, 0.3),
        (2, 0.6),
        (2.74, 0.3),
        (4.07, 0.2),
    ]
    return _struck(
        2.8, [(pitch * ratio, level * random.uniform(0.7, 1), ring / ratio**0.7) for ratio, level in partials]
    )


def marimba(random: Generator) -> Floats:
    pitch, ring = _note(random, 220), random.uniform(0.12, 0.2)
    bar = _struck(1.0, [(pitch, 1, ring), (pitch * 3.99, 0.4, ring / 4), (pitch * 9.9, 0.12, ring / 12)])
    return bar + 0.04 * noise(random, 1.0, 1500, 1) * _decay(1.0, 0.004)


def harp(random: Generator) -> Floats:
    pitch, ring, place = _note(random, 147), random.uniform(0.5, 0.8), random.uniform(0.12, 0.22)
    return _struck(2.2, [(pitch * n, np.sin(np.pi * n * place) / n, ring / n**0.8) for n in range(1, 20)])


def pad(random: Generator) -> Floats:
    time, root = _time(3.0), _note(random, 110)
    chord = (0, 7, 12, random.choice([15, 16]), 19)
    voices = [root * 2 ** ((step + random.normal(0, 0.07)) / 12) for step in chord * 2]
    sound = sum(_sine(voice * n * time + random.random()) / n**1.6 for voice in voices for n in range(1, 6))
    return np.asarray(sound * np.sin(np.pi * time / 3.0) ** 1.5)


def kick(random: Generator) -> Floats:
    pitch = random.uniform(45, 62) + random.uniform(90, 160) * _decay(0.5, random.uniform(0.02, 0.04))
    body = np.tanh(1.8 * _glide(pitch) * _decay(0.5, random.uniform(0.07, 0.13)))
    return np.asarray(body + 0.06 * noise(random, 0.5, 2500, 1) * _decay(0.5, 0.004))


def snare(random: Generator) -> Floats:
    pitch = random.uniform(165, 230)
    wires = noise(random, 0.4, random.uniform(2500, 4500), 1.2) * _decay(0.4, random.uniform(0.04, 0.075))
    return _struck(0.4, [(pitch, 1, 0.04), (pitch * 1.6, 0.6, 0.03)]) + 0.45 * wires


def hi_hat(random: Generator) -> Floats:
    ring = random.uniform(0.018, 0.05)
    metal = _struck(0.3, [(pitch, 0.25, ring) for pitch in random.uniform(5000, 13000, 14)])
    return metal + noise(random, 0.3, random.uniform(8000, 11000), 0.4) * _decay(0.3, ring)


def bird(random: Generator) -> Floats:
    pitch, length = random.uniform(2400, 4000), random.uniform(0.07, 0.13)
    return bird_call(
        pitch, length, random.choice([-1, 1]) * random.uniform(0.2, 0.5), int(random.integers(3, 7))
    )


def bird_call(pitch: float, length: float, bend: float, chirps: int) -> Floats:
    course = _time(length) / length
    swell, rest = np.sin(np.pi * course) ** 2, np.zeros(round(0.6 * length * RATE))
    pitches = [pitch * (1 - 0.02 * n) * 2 ** (bend * (2 * course**2 - 1)) for n in range(chirps)]
    return np.concatenate([np.append((_glide(p) + 0.08 * _glide(2 * p)) * swell, rest) for p in pitches])


def water_drop(random: Generator) -> Floats:
    pitch = random.uniform(550, 1000) * (1 + random.uniform(8, 14) * _time(0.25))
    return _glide(pitch) * _decay(0.25, random.uniform(0.025, 0.045))


def wave(random: Generator) -> Floats:
    course = _time(3.5) / 3.5
    swell = np.sin(np.pi * course ** random.uniform(0.55, 0.8)) ** 2
    rumble, foam = noise(random, 3.5, random.uniform(250, 450), 1.3), noise(random, 3.5, 2500, 1.2)
    return np.asarray(rumble * swell + random.uniform(0.25, 0.5) * foam * swell**3)


INSTRUMENTS: dict[str, Callable[[Generator], Floats]] = {
    "bell": bell,
    "bird": bird,
    "harp": harp,
    "hi-hat": hi_hat,
    "kick": kick,
    "marimba": marimba,
    "pad": pad,
    "snare": snare,
    "water drop": water_drop,
    "wave": wave,
}


def noise(random: Generator, seconds: float, centre: float, octaves: float) -> Floats:
    """Noise of unit power, in a smooth band around ``centre`` hertz."""
    frames = round(seconds * RATE)
    distance = np.log2(np.maximum(np.fft.rfftfreq(frames, 1 / RATE), 1) / centre) / octaves
    samples = np.fft.irfft(np.fft.rfft(random.standard_normal(frames)) * np.exp(-(distance**2)), frames)
    return np.asarray(samples / samples.std())


def finished(samples: Floats, peak: float) -> Floats:
    """At the given peak level, and fading out without a click."""
    fade = np.minimum(1, np.arange(len(samples))[::-1] / min(0.2 * len(samples), 0.3 * RATE))
    return np.asarray(samples * fade * (peak / np.abs(samples).max()))


def _time(seconds: float) -> Floats:
    return np.arange(round(seconds * RATE)) / RATE


def _note(random: Generator, lowest: float) -> float:
    return float(lowest * 2 ** (random.choice(_PENTATONIC) / 12))


def _sine(turns: Floats) -> Floats:
    return np.asarray(np.sin(2 * np.pi * (turns - np.floor(turns)), dtype=np.float32))


def _glide(pitch: Floats) -> Floats:
    return _sine(np.cumsum(pitch) / RATE)


def _decay(seconds: float, constant: float) -> Floats:
    return np.asarray(np.exp(-np.minimum(_time(seconds) / constant, 30), dtype=np.float32))


def _struck(seconds: float, partials: Sequence[tuple[float, float, float]]) -> Floats:
    """The sum of (frequency, level, time constant) partials."""
    time = _time(seconds)
    sound = sum(level * _sine(pitch * time) * _decay(seconds, ring) for pitch, level, ring in partials)
    return np.asarray(sound * np.minimum(1, time / 0.001))
