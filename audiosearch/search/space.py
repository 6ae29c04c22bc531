"""The sound view: descriptors standardised over the library, and compared by weighted cosine."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from audiosearch.arrays import Bools, Floats, Ints, best_first, unit_rows
from audiosearch.features import columns
from audiosearch.kernels import kernel
from audiosearch.search import reference
from audiosearch.search.diffusion import diffuse

_STEPS = np.float32(127 / reference.CLIP)
"""Stored steps in one standard deviation."""
_SAMPLE = 10_000
_REFERENCE_SHARE, _REFERENCE_ROWS = 0.2, 20
_NEIGHBOURHOOD = 400
_RIDGE = 0.3
_TOWARDS, _AWAY = 1.0, 0.5
_ONE_SHOT = slice(columns.NAMES.index("time to 50% of energy"), columns.NAMES.index("time to 90% of energy"))
# numba has no half precision, and a look-up is quicker than numpy's conversion.
_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


class SoundSpace:
    def __init__(self, descriptors: Floats) -> None:
        halves = np.ascontiguousarray(descriptors, np.float16).reshape(-1, len(columns.NAMES))
        sample = _HALVES[halves[:: len(halves) // _SAMPLE + 1].view(np.uint16)]
        own = (1 - _REFERENCE_SHARE) * len(sample) / (len(sample) + _REFERENCE_ROWS)
        mean, variance = (sample.mean(axis=0), sample.var(axis=0)) if len(sample) else (0, 0)
        self._mean = (own * mean + (1 - own) * reference.MEAN).astype(np.float32)
        self._scale = np.sqrt(own * variance + (1 - own) * reference.SCALE**2, dtype=np.float32)
        self._rows = np.empty(halves.shape, np.int8)
        _quantise(halves.view(np.uint16), _HALVES, self._mean, _STEPS / self._scale, self._rows)

    @cached_property
    def vectors(self) -> Floats:
        """A unit row for each descriptor; their products are cosines under the usual weights."""
        return unit_rows(self._rows * columns.WEIGHTS)

    def standardise(self, descriptors: Floats) -> Floats:
        standard = (np.asarray(descriptors, np.float32) - self._mean) / self._scale
        return np.asarray(np.clip(standard, -reference.CLIP, reference.CLIP))

    def complete(self, descriptors: Floats, known: Bools) -> Floats:
        """Replace the columns that are not ``known`` by their ridge regression on those that are."""
        completed = np.array(descriptors, np.float32)
        if not known.all() and len(self._rows):
            centre, covariance = self._moments
            inner = covariance[np.ix_(known, known)] + _RIDGE * np.eye(known.sum())
            slopes = np.linalg.solve(inner, covariance[np.ix_(known, ~known)])
            guessed = (self.standardise(completed) - centre)[..., known] @ slopes + centre[~known]
            completed[..., ~known] = guessed * self._scale[~known] + self._mean[~known]
        return completed

    def similarity(
        self,
        descriptor: Floats,
        weights: Floats | None = None,
        *,
        right: Sequence[Floats] = (),
        wrong: Sequence[Floats] = (),
    ) -> Floats:
        """Each row's likeness to ``descriptor``, at most 1: half its cosine, half from its neighbours.

        Descriptors marked ``right`` or ``wrong`` move the query towards or away from them.
        """
        weights = column_weights(descriptor) if weights is None else weights
        examples = unit_rows(self.standardise(np.array([descriptor, *right, *wrong])) * weights)
        liked, disliked = examples[: 1 + len(right)], examples[1 + len(right) :]
        query = liked[0] + _TOWARDS * liked[1:].sum(axis=0) / max(len(right), 1) ** 0.5
        if len(wrong):
            query -= _AWAY * disliked.mean(axis=0)
        cosines = np.empty(len(self._rows), np.float32)
        _cosines(self._rows, unit_rows(query[None])[0] * weights, weights * weights, cosines)
        near = best_first(cosines, _NEIGHBOURHOOD)
        scores = cosines / 2
        if len(near):
            spread = diffuse(unit_rows(self._rows[near] * weights), liked, disliked)
            scores[near] += spread * max(cosines[near[0]], 0) / 2
        return scores

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        sample = self._rows[:: len(self._rows) // _SAMPLE + 1] / _STEPS
        centre = sample.mean(axis=0)
        return centre, (sample - centre).T @ (sample - centre) / len(sample)


def column_weights(descriptor: Floats) -> Floats:
    """A sound that spends its energy soon after its onset is compared as a one-shot, others as textures."""
    log_frames = float(descriptor[_ONE_SHOT].mean())
    one_shot = np.interp(log_frames, np.log([12, 30]), [1, 0])
    return np.asarray(one_shot * columns.ONE_SHOT_WEIGHTS + (1 - one_shot) * columns.WEIGHTS, np.float32)


@kernel
def _quantise(halves: Ints, values: Floats, mean: Floats, gain: Floats, rows: Ints) -> None:
    for n in range(len(rows)):
        for k in range(rows.shape[1]):
            steps = np.rint((values[halves[n, k]] - mean[k]) * gain[k])
            rows[n, k] = np.int8(min(max(steps, np.float32(-127)), np.float32(127)))


@kernel
def _cosines(rows: Ints, query: Floats, squared_weights: Floats, cosines: Floats) -> None:
    for n in range(len(rows)):
        product, energy = np.float32(0), np.float32(1e-6)
        for k in range(len(query)):
            value = np.float32(rows[n, k])
            product += value * query[k]
            energy += value * value * squared_weights[k]
        cosines[n] = product / np.sqrt(energy)
