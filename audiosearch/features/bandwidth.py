"""The band that a sound's channel let through, told apart from a sound that is merely dull or thin."""

import numpy as np

from audiosearch.arrays import Floats
from audiosearch.features.bands import MEL

FULL_BAND = (0.0, float(MEL.edges[-1]))

_OCTAVE_UP = np.minimum(np.searchsorted(MEL.centres, 2 * MEL.centres), len(MEL.centres) - 1)
_LOWEST_CUT = MEL.bands_within(2800, np.inf).start
_CLIFF, _STANDING, _SHOULDER = 30, 45, 10
"""Decibels: the fall in an octave that makes a cliff, how near the peak it starts, and its edge's drop."""
_OCTAVE, _GAP = 8, 25
"""Bands in an octave there, and the decibels of a gap between partials."""
_TELEPHONE_TOP, _TELEPHONE_BOTTOM, _BASS_LOSS = 5500, 300.0, 15


def upper_limit(spectrum: Floats, rate: int) -> float:
    """The frequency at which a long-term mel power ``spectrum`` falls off a cliff for good."""
    levels = 10 * np.log10(spectrum / spectrum.max() + 1e-14)
    ceiling = np.maximum.accumulate(levels[::-1])[::-1]
    falls = (ceiling - ceiling[_OCTAVE_UP] > _CLIFF) & (ceiling > -_STANDING)
    falls[:_LOWEST_CUT] = False
    limit = min(0.46 * rate, FULL_BAND[1])
    if not falls.any():
        return limit
    # The cliff's edge is the last band that still stands near the level before it.
    edge = np.flatnonzero(ceiling > ceiling[falls.argmax()] - _SHOULDER)[-1]
    # A filter cuts through a full spectrum. Above a bell's last partial there was nothing to cut.
    below = slice(max(edge - _OCTAVE, 0), edge + 1)
    if (ceiling[below] - levels[below]).max() > _GAP:
        return limit
    steepest = np.argmax(ceiling[:-1] - ceiling[1:])
    return min(
        float(MEL.centres[steepest if ceiling[steepest] - ceiling[steepest + 1] > 20 else edge]), limit
    )


def lower_limit(spectrum: Floats, upper: float) -> float:
    """A headset or a telephone that cuts the treble mostly cuts the bass too."""
    bass, body = spectrum[MEL.bands_within(0, 160)].max(), spectrum[MEL.bands_within(300, 1000)].max()
    return _TELEPHONE_BOTTOM if upper < _TELEPHONE_TOP and bass < body * 10 ** (-_BASS_LOSS / 10) else 0.0
