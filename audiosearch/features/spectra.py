"""Blocks of samples to pages of spectra: the one pass over the audio that every feature shares."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from audiosearch.analysis import STRIDE
from audiosearch.arrays import Floats
from audiosearch.features.bands import FINE, FINE_WINDOW, HOP, RATE, WINDOW
from audiosearch.kernels import kernel

PAGE_FRAMES = 128 * STRIDE
"""Large enough to hide the cost of a call, small enough to stay near the processor's cache."""
MARGIN = FINE_WINDOW // 2


@dataclass(frozen=True)
class Page:
    """Up to `PAGE_FRAMES` consecutive frames."""

    samples: Floats
    """At `RATE`; frame ``t`` is centred on sample ``MARGIN + t * HOP``."""
    frames: int

    def power(self) -> Floats:
        """(frames, WINDOW // 2 + 1) power spectra of 40 ms."""
        return self._power(_HANN, HOP, WINDOW // 2 + 1)

    def fine_power(self) -> Floats:
        """Power spectra of 128 ms, up to the last bin that `FINE` weighs."""
        return self._power(_FINE_HANN, STRIDE * HOP, FINE.weights.shape[1])

    def _power(self, window: Floats, hop: int, bins: int) -> Floats:
        count = -(-self.frames * HOP // hop)
        frames = _cut_frames(self.samples[MARGIN - len(window) // 2 :], window, hop, count)
        # With its default scaling, numpy would transform in double precision at a ninth of the speed.
        return _square(np.fft.rfft(frames, norm="forward").view(np.float32), bins)


def paginate(blocks: Iterable[Floats], rate: int) -> Iterator[Page]:
    """Cut mono ``blocks`` of any sizes into the same pages. ``n`` samples at `RATE` give ``n // HOP + 1`` frames."""
    page_size = PAGE_FRAMES * HOP + 2 * MARGIN
    held: list[Floats] = [np.zeros(MARGIN, np.float32)]
    for block in resample(blocks, rate):
        held.append(block)
        if sum(map(len, held)) >= page_size:
            samples = np.concatenate(held)
            while len(samples) >= page_size:
                yield Page(samples[:page_size], PAGE_FRAMES)
                samples = samples[PAGE_FRAMES * HOP :]
            held = [samples]
    frames = (sum(map(len, held)) - MARGIN) // HOP + 1
    samples = np.concatenate([*held, np.zeros(MARGIN + HOP, np.float32)])
    for first in range(0, frames, PAGE_FRAMES):
        yield Page(samples[first * HOP :], min(PAGE_FRAMES, frames - first))


def resample(blocks: Iterable[Floats], rate: int) -> Iterator[Floats]:
    if rate == RATE:
        yield from blocks
        return
    stream = soxr.ResampleStream(rate, RATE, 1)
    for block in blocks:
        yield stream.resample_chunk(block)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def _hann(size: int) -> Floats:
    return np.hanning(size + 1)[:-1].astype(np.float32)


_HANN = _hann(WINDOW)
_FINE_HANN = _hann(FINE_WINDOW)


@kernel
def _cut_frames(samples: Floats, window: Floats, hop: int, count: int) -> Floats:
    """Windowed frames, each without its mean: a recorder's DC offset is not sound."""
    frames = np.empty((count, len(window)), np.float32)
    for t in range(count):
        source = samples[t * hop :]
        weighted = np.float32(0)
        for i in range(len(window)):
            weighted += source[i] * window[i]
        mean = weighted / np.float32(len(window) // 2)
        for i in range(len(window)):
            frames[t, i] = (source[i] - mean) * window[i]
    return frames


@kernel
def _square(interleaved: Floats, bins: int) -> Floats:
    power = np.empty((len(interleaved), bins), np.float32)
    for t in range(len(power)):
        for k in range(bins):
            real, imaginary = interleaved[t, 2 * k], interleaved[t, 2 * k + 1]
            power[t, k] = real * real + imaginary * imaginary
    return power
