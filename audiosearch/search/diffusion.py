"""Diffusion over mutual nearest neighbours: a sound close to many good matches is a good match itself."""

import numpy as np

from audiosearch.arrays import Floats, best_first

_NEIGHBOURS, _SEEDS = 15, 5
_SHARPNESS = 3
_PASSED_ON = np.float32(0.9)
_ROUNDS = 20


def diffuse(vectors: Floats, liked: Floats, disliked: Floats) -> Floats:
    """A score from 0 to 1 for each of the unit ``vectors``, spread from those nearest to the ``liked``."""
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -1)
    rank = max(min(_NEIGHBOURS, len(vectors) // 4), 1)
    near = cosines >= np.partition(cosines, -rank)[:, -rank, None]
    sources, targets = np.nonzero(near & near.T)
    strengths = np.maximum(cosines[sources, targets], 0) ** _SHARPNESS
    degrees = np.bincount(sources, strengths, len(vectors)) + 1e-9
    strengths *= _PASSED_ON / np.sqrt(degrees[sources] * degrees[targets])

    seeds = _seeds(vectors, liked) - _seeds(vectors, disliked)
    spread = seeds
    for _ in range(_ROUNDS):
        spread = seeds + np.bincount(sources, strengths * spread[targets], len(vectors))
    return np.asarray(np.sqrt(np.maximum(spread, 0) / max(spread.max(), 1e-9)), np.float32)


def _seeds(vectors: Floats, examples: Floats) -> Floats:
    seeds = np.zeros(len(vectors))
    for cosines in examples @ vectors.T:
        nearest = best_first(cosines, _SEEDS)
        seeds[nearest] += np.maximum(cosines[nearest], 0) ** _SHARPNESS
    return seeds
