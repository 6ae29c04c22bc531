"""The STATISTICS, MFCC and ACOUSTIC feature sets of Mäkinen et al.: frames merged over segments."""

from collections.abc import Iterable

import numpy as np

from audiosearch.arrays import Floats, Ints
from audiosearch.features import paper_sets_frames as frame
from audiosearch.features.short_term import ShortTermMeter
from audiosearch.features.spectra import paginate

_ORDERS = ("", "Δ ", "ΔΔ ")
NAMES = tuple(order + name for order in _ORDERS for name in frame.NAMES)
"""Every frame feature, then their first and second differences."""
_POWER = frame.NAMES.index("power")
_AUDIBLE_DECIBELS = 50


def _columns(names: tuple[str, ...], orders: int) -> list[int]:
    return [NAMES.index(order + name) for order in _ORDERS[:orders] for name in names]


STATISTICS = _columns(frame.STATISTICS, 3)
MFCC = _columns(frame.MFCC, 3)
ACOUSTIC = _columns(frame.ACOUSTIC, 2)


def describe_segments(blocks: Iterable[Floats], rate: int, spans: Ints) -> Floats:
    """float32 (segments, len(NAMES)) of mono ``blocks``, holding one segment's frames at a time.

    ``spans`` gives each segment's first frame and end frame, in order. A segment that the audio does not
    reach is left at 0.
    """
    described = np.zeros((len(spans), len(NAMES)), np.float32)
    pages, meter = paginate(blocks, rate), ShortTermMeter()
    held, held_from = np.empty((0, len(frame.NAMES)), np.float32), 0
    for segment, (first, end) in enumerate(spans):
        while held_from + len(held) < end and (page := next(pages, None)):
            passed = min(max(first - held_from, 0), len(held))
            held, held_from = (
                np.vstack([held[passed:], frame.measure_frames(page, meter)]),
                held_from + passed,
            )
        frames = held[first - held_from : end - held_from]
        if len(frames):
            described[segment] = _merge(frames)
    return described


def _merge(frames: Floats) -> Floats:
    """Means over the audible frames. Differences count by magnitude, since their plain mean is about 0."""
    audible = frames[:, _POWER] >= frames[:, _POWER].max() - _AUDIBLE_DECIBELS
    first = np.diff(frames, axis=0, prepend=frames[:1])
    second = np.diff(first, axis=0, append=first[-1:])
    return np.asarray(np.hstack([frames, np.abs(first), np.abs(second)])[audible].mean(axis=0))
