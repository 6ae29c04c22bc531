"""What descriptors look like in general, for when a library is too small or too uniform to say.

The table holds each column's mean, spread and weight in a logistic speech detector. It is fitted by
``tests/benchmarks/fit_reference.py`` on public sounds that no benchmark uses.
"""

import json
from importlib.resources import files

import numpy as np

from audiosearch.arrays import Floats
from audiosearch.features.columns import NAMES

CLIP = 4
"""Standardised values are clipped to this, so that no one column outvotes the rest."""

_TABLE = json.loads(files(__package__).joinpath("reference.json").read_bytes())
MEAN, SCALE, _SPEECH_WEIGHTS = np.array([_TABLE["columns"][name] for name in NAMES], np.float32).T


def standardise(descriptors: Floats) -> Floats:
    return np.asarray(np.clip((descriptors - MEAN) / SCALE, -CLIP, CLIP))


def distances(first: Floats, second: Floats, weights: Floats) -> Floats:
    """(first, second) root mean square differences, in usual spreads: the same in any library."""
    differences = (standardise(first)[:, None] - standardise(second)) * weights
    return np.asarray(np.linalg.norm(differences, axis=2) / np.linalg.norm(weights))


def speech_odds(descriptors: Floats) -> Floats:
    """Each row's log odds of being speech, from its columns below 3.7 kHz."""
    return np.asarray(standardise(descriptors) @ _SPEECH_WEIGHTS + _TABLE["speech bias"])
