"""The low-level features that Mäkinen et al. name, for each 40 ms frame.

The paper gives no formulas. These are the usual ones (Peeters; libXtract), with levels in decibels
and frequencies in kilohertz.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audiosearch.arrays import Floats
from audiosearch.features import short_term
from audiosearch.features.bands import HOP, MEL, RATE, WINDOW, cosine_basis
from audiosearch.features.spectra import MARGIN, Page

_SUB_BAND_EDGES = (0, 250, 500, 1000, 2000, 4000, RATE // 2)
STATISTICS = (
    "mean",
    "variance",
    "standard deviation",
    "average deviation",
    "skewness",
    "kurtosis",
    "band energy ratio",
    "spectral centroid",
    "transition rate",
    "fundamental frequency",
    "irregularity",
    "flatness",
    "tonality",
)
MFCC = tuple(f"MFCC {order}" for order in range(short_term.MFCC_COUNT))
ACOUSTIC = (
    "tristimulus 1",
    "tristimulus 2",
    "smoothness",
    "spectral spread",
    "spectral roll-off",
    "RMS",
    "amplitude",
    "inharmonicity",
    "spectral crest",
    "loudness",
    "noisiness",
    "power",
    "odd-to-even ratio",
    *(f"sub-band power {band}" for band in range(1, len(_SUB_BAND_EDGES))),
)
NAMES = STATISTICS + MFCC + ACOUSTIC

_BIN_HERTZ = RATE / WINDOW
_LOW_BAND_BINS = round(1000 / _BIN_HERTZ)
_HARMONICS = np.arange(1, 11)
_FLOOR = np.float32(1e-12)
_MFCC_BANDS = 40
_MFCC_BASIS = cosine_basis(_MFCC_BANDS, range(short_term.MFCC_COUNT))
_POWER_TO_MEAN_SQUARE = 16 / 3
"""Undoes the Hann window's loss and counts the negative frequencies."""


def measure_frames(page: Page, meter: short_term.ShortTermMeter) -> Floats:
    """(frames, len(NAMES)). ``meter`` has seen the sound's earlier pages."""
    power = page.power()
    shared = dict(zip(short_term.NAMES, meter.measure(page, power).T, strict=True))
    power = power * _POWER_TO_MEAN_SQUARE + _FLOOR / power.shape[1]
    bands = MEL(power) + _FLOOR
    values = {
        **shared,
        **_waveform_features(sliding_window_view(page.samples[MARGIN - HOP :], WINDOW)[::HOP][: page.frames]),
        **_spectral_features(power),
        **_harmonic_features(power, shared["fundamental frequency"] * 1000),
        **dict(zip(MFCC, (_decibels(power @ _mfcc_bank()) @ _MFCC_BASIS).T, strict=True)),
        "transition rate": shared["zero-crossing rate"],
        "noisiness": 1 - shared["harmonic ratio"],
        "loudness": (bands**0.23).sum(axis=1),
    }
    return np.column_stack([values[name] for name in NAMES]).astype(np.float32)


@cache
def _mfcc_bank() -> Floats:
    """Slaney's filters, as librosa makes them, so that these MFCCs compare with other people's."""
    from librosa.filters import mel

    return np.asarray(mel(sr=RATE, n_fft=WINDOW, n_mels=_MFCC_BANDS, norm=None).T)


def _decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + _FLOOR))


def _waveform_features(frames: Floats) -> dict[str, Floats]:
    mean = frames.mean(axis=1)
    centred = frames - mean[:, None]
    variance = np.square(centred).mean(axis=1)
    standard = centred / np.sqrt(variance + _FLOOR)[:, None]
    squares = np.square(standard)
    return {
        "mean": mean,
        "variance": _decibels(variance),
        "standard deviation": np.sqrt(variance),
        "average deviation": np.abs(centred).mean(axis=1),
        "skewness": (squares * standard).mean(axis=1),
        "kurtosis": np.square(squares).mean(axis=1) - 3,
        "RMS": np.sqrt(variance + mean**2),
        "amplitude": np.abs(frames).max(axis=1),
        "power": _decibels(variance + mean**2),
    }


def _spectral_features(power: Floats) -> dict[str, Floats]:
    total, magnitudes = power.sum(axis=1), np.sqrt(power)
    levels = 10 * np.log10(power[:, 1:])  # Frames have their mean removed, which empties the first bin.
    flatness = levels.mean(axis=1) - 10 * np.log10(power.mean(axis=1))
    sub_bands = np.add.reduceat(power, [round(edge / _BIN_HERTZ) for edge in _SUB_BAND_EDGES[:-1]], axis=1)
    return {
        "band energy ratio": power[:, :_LOW_BAND_BINS].sum(axis=1) / total,
        "irregularity": np.square(np.diff(magnitudes)).sum(axis=1) / total,
        "flatness": 10 ** (flatness / 10),
        "tonality": np.minimum(flatness / -60, 1),
        # A bin's distance from the mean of itself and its two neighbours is a third of the second difference.
        "smoothness": np.abs(np.diff(levels, 2)).mean(axis=1) / 3,
        "spectral crest": _decibels(power.max(axis=1) / power.mean(axis=1)),
        **dict(zip(ACOUSTIC[-sub_bands.shape[1] :], _decibels(sub_bands).T, strict=True)),
    }


def _harmonic_features(power: Floats, fundamentals: Floats) -> dict[str, Floats]:
    """From the strongest bin around each multiple of the fundamental; 0 in frames that have none."""
    spacing = np.maximum(fundamentals, _BIN_HERTZ)[:, None] / _BIN_HERTZ
    ideal = spacing * _HARMONICS
    around = np.rint(ideal[..., None] + spacing[..., None] * np.linspace(-0.25, 0.25, 21)).astype(np.intp)
    frames = np.arange(len(power))[:, None]
    around = np.clip(around, 1, power.shape[1] - 2)
    peaks = np.take_along_axis(around, power[frames[..., None], around].argmax(axis=2)[..., None], 2)[..., 0]
    before, at, after = (np.log(power[frames, peaks + step]) for step in (-1, 0, 1))
    shift = np.clip((after - before) / np.maximum(2 * (2 * at - before - after), 1e-6), -0.5, 0.5)
    energies = np.exp(at + (after - before) * shift / 4) * (ideal < power.shape[1] - 2)
    shares = np.sqrt(energies) / np.sqrt(energies).sum(axis=1, keepdims=True)
    weights = energies / energies.sum(axis=1, keepdims=True)
    values = {
        "tristimulus 1": shares[:, 0],
        "tristimulus 2": shares[:, 1:4].sum(axis=1),
        "inharmonicity": 2 * (np.abs(peaks + shift - ideal) / spacing * weights).sum(axis=1),
        "odd-to-even ratio": _decibels(
            (weights[:, ::2].sum(axis=1) + 1e-4) / (weights[:, 1::2].sum(axis=1) + 1e-4)
        ),
    }
    return {name: np.where(fundamentals > 0, value, 0) for name, value in values.items()}
