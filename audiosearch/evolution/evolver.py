"""Evolution from start to end: several runs, watched and stopped on held-out samples.

The guided method evolves one rehearsal for each split in step with the final space. The rehearsals say
when to stop and how well unseen samples fare; the final space learns from every sample.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from audiosearch.arrays import Floats, Ints
from audiosearch.evolution.discrimination import by_class
from audiosearch.evolution.guided import AdditiveLandscape
from audiosearch.evolution.methods import Method, Preset
from audiosearch.evolution.published import DiscriminationLandscape
from audiosearch.evolution.space import EvolvedSpace, Run, Scaling, retrieval_precision
from audiosearch.evolution.swarm import Landscape, Swarm

_MOST_QUERIES, _MOST_ITEMS = 512, 2048
_THREADED_SAMPLES = 1000
"""With fewer, the kernels are so brief that lineages side by side only contend for the GIL."""


@dataclass(frozen=True, eq=False)
class Outcome:
    space: EvolvedSpace
    rehearsals: tuple[EvolvedSpace, ...]
    """For each split, a space that has not seen its held-out samples."""
    precision: float
    """The rehearsals' mean average precision on those samples; NaN without splits."""


@dataclass(frozen=True, eq=False)
class Step:
    """The state after one iteration."""

    run: int
    iteration: int
    fitness: float
    spread: Ints
    latest: Outcome
    kept: Outcome
    """What the evolution gives if it ends here."""


class _Lineage:
    """One swarm that adds a run to ``start``."""

    def __init__(
        self,
        start: EvolvedSpace,
        samples: Floats,
        classes: Ints,
        method: Method,
        seed: Sequence[int],
        pool: Executor,
    ) -> None:
        inputs = start.transform(samples)
        guided = method.preset is Preset.GUIDED
        self._start, self._scaling = start, (Scaling.standard if guided else Scaling.unit_range)(inputs)
        examples = by_class(self._scaling(inputs), classes)
        landscape: Landscape = (
            AdditiveLandscape(examples, method.depth)
            if guided
            else DiscriminationLandscape(examples, method.depth, pool)
        )
        self.swarm = Swarm(landscape, method.swarm, np.random.default_rng(seed))
        self._solutions = self.swarm.iterate()

    def advance(self) -> EvolvedSpace:
        return self._start.then(Run(self._scaling, next(self._solutions).elements))


def held_out_precision(features: Floats, classes: Ints, known: Ints, unseen: Ints) -> float:
    """Rows ``unseen`` rank rows ``known``; both are thinned evenly if they are many."""
    queries = unseen[:: -(-len(unseen) // _MOST_QUERIES)]
    return retrieval_precision(features, classes, queries, known[:: -(-len(known) // _MOST_ITEMS)])


def evolve_steps(
    samples: Floats,
    classes: Ints,
    splits: Sequence[tuple[Ints, Ints]],
    method: Method,
    *,
    seed: int,
    threads: int,
    refit: bool = True,
) -> Iterator[Step]:
    """Evolve features for ``samples`` (samples, inputs). The result does not depend on ``threads``.

    ``splits`` holds pairs of known and unseen rows. Without ``refit``, the first rehearsal is the result.
    """
    parts = [np.arange(len(samples))] * refit + [known for known, _ in splits]
    starts = [EvolvedSpace()] * len(parts)
    kept: Outcome | None = None

    def judge(space: EvolvedSpace, split: tuple[Ints, Ints]) -> float:
        return held_out_precision(space.transform(samples), classes, *split)

    # Two pools, since lineages wait for their particles' evaluations.
    side_by_side = threads if len(samples) >= _THREADED_SAMPLES else 1
    with ThreadPoolExecutor(side_by_side) as lineage_pool, ThreadPoolExecutor(threads) as particle_pool:
        for run in range(method.runs):
            lineages = [
                _Lineage(start, samples[rows], classes[rows], method, (seed, run, number), particle_pool)
                for number, (start, rows) in enumerate(zip(starts, parts, strict=True))
            ]
            best_precision, best_iteration = -1.0, 0
            for iteration in range(method.swarm.iterations):
                spaces = list(lineage_pool.map(_Lineage.advance, lineages))
                precisions = list(lineage_pool.map(judge, spaces[refit:], splits))
                latest = Outcome(spaces[0], tuple(spaces[refit:]), float(np.mean(precisions or np.nan)))
                patience = method.patience if splits else None
                if patience is None or kept is None or latest.precision >= kept.precision:
                    kept = latest
                if latest.precision > best_precision:
                    best_precision, best_iteration = latest.precision, iteration
                swarm = lineages[0].swarm
                yield Step(run, iteration, swarm.best.fitness, swarm.spread, latest, kept)
                if patience is not None and iteration - best_iteration >= patience:
                    break
            assert kept is not None
            starts = [kept.space] * refit + list(kept.rehearsals)
