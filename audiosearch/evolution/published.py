"""The search as published: whole particles scored by the discrimination measure."""

from concurrent.futures import Executor

import numpy as np

from audiosearch.arrays import Floats, Ints
from audiosearch.evolution.discrimination import ClassRows, measure_each
from audiosearch.evolution.encoding import component_limits
from audiosearch.evolution.swarm import Landscape, Scores
from audiosearch.evolution.synthesis import synthesize

_BATCH = 11
"""Particles a call: their features stay in cache, and the paper's 22 dimensions fill two threads."""


class DiscriminationLandscape(Landscape):
    """An element's own fitness is the share of its feature's variance that lies within classes."""

    def __init__(self, examples: ClassRows, depth: int, pool: Executor) -> None:
        super().__init__(component_limits(len(examples.rows), depth))
        self._examples, self._pool = examples, pool

    def evaluate(self, positions: Floats, dimensions: Ints) -> Scores:
        used = np.arange(positions.shape[1]) < dimensions[:, None]
        scores = Scores(np.empty(len(positions)), np.full(used.shape, np.inf))
        batches = -(-len(positions) // _BATCH)

        def measure(number: int) -> None:
            batch = slice(number, None, batches)
            features = synthesize(positions[batch][used[batch]], self._examples.rows)
            scores.fitness[batch], scores.elements[batch][used[batch]] = measure_each(
                features, dimensions[batch], self._examples.offsets
            )

        list(self._pool.map(measure, range(batches)))
        return scores
