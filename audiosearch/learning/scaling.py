"""Descriptor columns on a common scale. numpy only."""

from typing import NamedTuple

import numpy as np

from audiosearch.arrays import Floats

_CLIP = 4.0


class Scaling(NamedTuple):
    """Standardises, clips and weighs descriptor columns."""

    centre: Floats
    spread: Floats
    weights: Floats

    def apply(self, descriptors: Floats) -> Floats:
        return np.asarray(((descriptors - self.centre) / self.spread).clip(-_CLIP, _CLIP) * self.weights)


def fit_scaling(descriptors: Floats, weights: Floats) -> Scaling:
    """A column that does not vary gets no weight: a query that differs there says nothing about classes."""
    values = descriptors.astype(np.float32)
    centre, spread = values.mean(axis=0), values.std(axis=0)
    varies = spread > 1e-3 * np.abs(centre) + 1e-6
    return Scaling(centre, np.where(varies, spread, np.float32(1)), (weights * varies).astype(np.float32))
