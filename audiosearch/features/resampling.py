"""Changing the sample rate.

Resampling would take a third of all extraction time with soxr, whose quality analysis does not need. For the
usual rates, a short windowed-sinc filter is instead applied as matrix products.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import soxr

from audiosearch.analysis import FRAME_RATE
from audiosearch.arrays import Floats

_FASTEST = 96_000
_CUT_OFF = 0.48
"""As a share of the lower rate."""
_KAISER_SHAPE = 8
"""Rejects by 80 dB."""
_BLOCKS, _PERIODS = 20, 128


class Polyphase:
    """Converts periods of 20 ms. A period's output is cut into blocks, each a matrix times its inputs."""

    def __init__(self, source: int, target: int, *, crossings: int = 14, blocks: int = _BLOCKS) -> None:
        self.period, self._outputs = source // FRAME_RATE, target // FRAME_RATE
        self._step = self.period // blocks
        lower = min(source, target)
        half = crossings * source / lower
        self.lead = int(np.ceil(half))
        """How many samples the input holds before the instant of the first output."""
        width = self._step + self.period % blocks + 2 * self.lead + 1
        self.excess = max((blocks - 1) * self._step + width - self.period, 0)
        """How many more samples the input holds than its whole periods."""
        instants = (np.arange(self._outputs) * source / target).reshape(blocks, 1, -1) + self.lead
        lags = (np.arange(blocks)[:, None] * self._step + np.arange(width))[:, :, None] - instants
        taper = np.i0(_KAISER_SHAPE * np.sqrt(np.maximum(1 - (lags / half) ** 2, 0))) * (abs(lags) < half)
        taps = np.sinc(2 * _CUT_OFF * lower / source * lags) * taper
        self._taps = (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)

    def __call__(self, samples: Floats) -> Floats:
        """The output for as many periods as contiguous float32 ``samples`` cover."""
        periods = max(len(samples) - self.excess, 0) // self.period
        blocks, width, size = self._taps.shape
        output = np.empty((periods, blocks, size), np.float32)
        if periods:
            strides = (self._step * samples.itemsize, self.period * samples.itemsize, samples.itemsize)
            inputs: Floats = np.ndarray((blocks, periods, width), np.float32, samples.data, strides=strides)
            np.matmul(inputs, self._taps, out=output.transpose(1, 0, 2))
        return output.reshape(-1)


_polyphase = cache(Polyphase)


def resample(blocks: Iterable[Floats], source: int, target: int) -> Iterator[Floats]:
    """Float32 ``blocks`` of any sizes at the ``target`` rate, without delay."""
    if source == target:
        yield from blocks
    elif source % FRAME_RATE or source > _FASTEST:
        stream = soxr.ResampleStream(source, target, 1)
        yield from map(stream.resample_chunk, blocks)
        yield stream.resample_chunk(np.zeros(0, np.float32), last=True)
    else:
        convert = _polyphase(source, target)
        # Products of one size, whatever the blocks, since BLAS rounds differently for other sizes.
        size = _PERIODS * convert.period
        held, count = [np.zeros(convert.lead, np.float32)], 0
        for block in blocks:
            held.append(block)
            count += len(block)
            if count >= size + convert.excess:
                samples = np.concatenate(held)
                while count >= size + convert.excess:
                    yield convert(samples[: size + convert.excess])
                    samples, count = samples[size:], count - size
                held = [samples]
        samples = np.concatenate([*held, np.zeros(convert.period + convert.excess, np.float32)])
        yield convert(samples)[: round(count * target / source)]
