"""The event view: how far each band rises above the background of the take around it."""

import numpy as np

from audiosearch.analysis import MEL_BANDS
from audiosearch.arrays import Ints
from audiosearch.features.bands import DECIBELS_PER_LEVEL, TOP_LEVEL
from audiosearch.kernels import kernel

_BACKGROUND_SHARE = 0.4
_DEPTH = int(55 / DECIBELS_PER_LEVEL)


@kernel
def background(mel: Ints) -> Ints:
    """Each band's usual level, as int16. Digital silence counts as a floor 55 dB below the peak."""
    counts, peak = np.zeros((MEL_BANDS, TOP_LEVEL + 1), np.int32), 0
    for t in range(len(mel)):
        for b in range(MEL_BANDS):
            counts[b, mel[t, b]] += 1
            peak = max(peak, mel[t, b])
    levels = np.empty(MEL_BANDS, np.int16)
    for b in range(MEL_BANDS):
        level, below = 0, counts[b, 0]
        while below < _BACKGROUND_SHARE * len(mel):
            level += 1
            below += counts[b, level]
        levels[b] = max(level, peak - _DEPTH)
    return levels
