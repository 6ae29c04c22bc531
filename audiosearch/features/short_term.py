"""The 23 short-term features of Namboothiri and Anju, and their 46 mid-term statistics."""

import numpy as np

from audiosearch.analysis import MEL_BANDS
from audiosearch.arrays import Floats
from audiosearch.features.bands import HOP, RATE, WINDOW, cosine_basis
from audiosearch.features.spectra import MARGIN, Page, hann
from audiosearch.kernels import inner_kernel, kernel

MFCC_COUNT = 13
NAMES = (
    "zero-crossing rate",
    "energy",
    "energy entropy",
    "spectral centroid",
    "spectral spread",
    "spectral entropy",
    "spectral flux",
    "spectral roll-off",
    *(f"MFCC {order}" for order in range(MFCC_COUNT)),
    "harmonic ratio",
    "fundamental frequency",
)
ENERGY, FIRST_MFCC, HARMONIC_RATIO, FUNDAMENTAL = 1, 8, 21, 22
_MFCC_ROWS = cosine_basis(MEL_BANDS, range(MFCC_COUNT)).T.copy()

FLOOR = np.float32(-60)
"""Decibels below the peak. What lies under it belongs to the codec or the recorder, not to the sound."""

_PARTS = 10
"""Both entropies are taken over this many equal parts of the frame or spectrum."""
_ROLL_OFF = 0.9
_KILOHERTZ_PER_BIN = RATE / WINDOW / 1000
_PITCH_RATE = 16_000
_PITCH_WINDOW = WINDOW * _PITCH_RATE // RATE
_SHORTEST_LAG, _LONGEST_LAG = _PITCH_RATE // 2000, _PITCH_RATE // 65
_VOICED = 0.5
_TINY = np.float32(1e-30)


def _window_correlation() -> Floats:
    correlation = np.fft.irfft(np.abs(np.fft.rfft(hann(_PITCH_WINDOW))) ** 2)
    return np.asarray(correlation[0] / correlation, np.float32)


_LAG_GAINS = _window_correlation()


class ShortTermMeter:
    """Measures consecutive pages of one sound; spectral flux looks back across their borders."""

    def __init__(self) -> None:
        self._previous = np.zeros(WINDOW // 2, np.float32)

    def measure(self, page: Page, power: Floats) -> Floats:
        """(frames, 23) features with frequencies in kilohertz. The MFCCs are left at 0.

        Energy and MFCCs depend on a reference level, which `referenced` sets for each segment.
        """
        features = np.zeros((page.frames, len(NAMES)), np.float32)
        _measure_waveform(page.samples[MARGIN - HOP :], features)
        _measure_spectra(power, self._previous, features)
        correlation = np.fft.irfft(power[:, : _PITCH_WINDOW // 2 + 1].astype(np.complex64))
        _measure_pitch(correlation, _LAG_GAINS, features)
        return features


def referenced(decibels: Floats, measured: Floats) -> tuple[Floats, Floats]:
    """A segment's mel levels and all 23 of its features, relative to its peak."""
    levels, features = np.empty_like(decibels), np.empty_like(measured)
    _refer(decibels, measured, _MFCC_ROWS, levels, features)
    return levels, features


@kernel
def _refer(decibels: Floats, measured: Floats, basis: Floats, levels: Floats, features: Floats) -> None:
    peaks, strongest = decibels[0].copy(), _TINY
    for t in range(len(levels)):
        strongest = max(strongest, measured[t, ENERGY])
        for b in range(MEL_BANDS):
            peaks[b] = max(peaks[b], decibels[t, b])
    peak = peaks[0]
    for b in range(MEL_BANDS):
        peak = max(peak, peaks[b])
    for t in range(len(levels)):
        for b in range(MEL_BANDS):
            levels[t, b] = max(decibels[t, b] - peak, FLOOR)
        for k in range(measured.shape[1]):
            features[t, k] = measured[t, k]
        features[t, ENERGY] /= strongest
        for order in range(MFCC_COUNT):
            total = np.float32(0)
            for b in range(MEL_BANDS):
                total += levels[t, b] * basis[order, b]
            features[t, FIRST_MFCC + order] = total


@inner_kernel
def _entropy(parts: Floats) -> float:
    total, weighted = 0.0, 0.0
    for part in parts:
        total += part
        weighted += part * np.log(part + _TINY)
    return max(np.log(total) - weighted / total, 0.0) / np.log(2) if total > 1e-25 else 0.0


@kernel
def _measure_waveform(samples: Floats, features: Floats) -> None:
    size = WINDOW // _PARTS
    parts_per_hop = HOP // size
    count = (len(features) + 1) * parts_per_hop
    energies, crossings = np.empty(count, np.float32), np.empty(count, np.int32)
    for p in range(count):
        part = samples[p * size :]
        energy, crossed = np.float32(0), np.int32(0)
        for i in range(size):
            energy += part[i] * part[i]
            crossed += np.int32((part[i] < 0) != (part[i + 1] < 0))
        energies[p], crossings[p] = energy, crossed
    for t in range(len(features)):
        first = t * parts_per_hop
        for p in range(first, first + _PARTS):
            features[t, 0] += crossings[p] / WINDOW
            features[t, ENERGY] += energies[p] / WINDOW
        features[t, 2] = _entropy(energies[first : first + _PARTS])


@kernel
def _measure_spectra(power: Floats, previous: Floats, features: Floats) -> None:
    bins = WINDOW // 2
    size = bins // _PARTS
    magnitudes, parts = np.empty(bins, np.float32), np.empty(_PARTS, np.float32)
    places = np.arange(bins).astype(np.float32)
    for t in range(len(power)):
        row = power[t]
        total, first_moment, second_moment = _TINY, np.float32(0), np.float32(0)
        for k in range(bins):
            magnitude = np.sqrt(row[k])
            magnitudes[k] = magnitude
            total += magnitude
            first_moment += magnitude * places[k]
            second_moment += magnitude * places[k] * places[k]
        flux = np.float32(0)
        for k in range(bins):
            share = magnitudes[k] / total
            flux += (share - previous[k]) * (share - previous[k])
            previous[k] = share
        whole = np.float32(0)
        for p in range(_PARTS):
            part = np.float32(0)
            for k in range(size):
                part += row[p * size + k]
            parts[p] = part
            whole += part
        missing, p = np.float32(_ROLL_OFF) * whole, 0
        while p < _PARTS - 1 and parts[p] < missing:
            missing -= parts[p]
            p += 1
        k = p * size
        while k < bins - 1 and row[k] < missing:
            missing -= row[k]
            k += 1
        centroid = first_moment / total
        features[t, 3] = centroid * _KILOHERTZ_PER_BIN
        features[t, 4] = np.sqrt(abs(second_moment / total - centroid * centroid)) * _KILOHERTZ_PER_BIN
        features[t, 5] = _entropy(parts)
        features[t, 6] = flux
        features[t, 7] = k * _KILOHERTZ_PER_BIN


@inner_kernel
def _vertex(before: float, middle: float, after: float) -> tuple[float, float]:
    """The offset and height of the top of the parabola through three values."""
    bend = before - 2 * middle + after
    shift = min(max(0.5 * (before - after) / bend, -0.5), 0.5) if bend < 0 else 0.0
    return shift, middle - 0.25 * (before - after) * shift


@kernel
def _measure_pitch(correlation: Floats, gains: Floats, features: Floats) -> None:
    """The highest peak of the autocorrelation after its first zero, corrected for the window's own."""
    for t in range(len(correlation)):
        row = correlation[t]
        first = 1
        while first < _LONGEST_LAG and row[first] > 0:
            first += 1
        best, height = 0, np.float32(0)
        # Peaks compete before the correction, so a period beats its multiples.
        for lag in range(max(first, _SHORTEST_LAG), _LONGEST_LAG):
            if row[lag] > 0.8 * height and row[lag - 1] < row[lag] >= row[lag + 1]:
                top = _vertex(row[lag - 1], row[lag], row[lag + 1])[1]
                if top > height:
                    best, height = lag, np.float32(top)
        if best == 0 or row[0] < _TINY:
            continue
        while best < _LONGEST_LAG and row[best + 1] * gains[best + 1] > row[best] * gains[best]:
            best += 1
        shift, peak = _vertex(
            row[best - 1] * gains[best - 1], row[best] * gains[best], row[best + 1] * gains[best + 1]
        )
        ratio = min(peak / row[0], 1.0)
        features[t, HARMONIC_RATIO] = ratio
        if ratio > _VOICED:
            features[t, FUNDAMENTAL] = _PITCH_RATE / 1000 / (best + shift)
