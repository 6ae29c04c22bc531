"""Each part of the search does its work on functions whose optimum and best dimension are known."""

from dataclasses import replace

import numpy as np
import pytest

from audiosearch.evolution.swarm import Landscape, Scores, Swarm, SwarmSettings

PLAIN = SwarmSettings(
    particles=40,
    iterations=100,
    dimensions=(2, 14),
    annealing_steps=0,
    temperature=0.01,
    cooling=0.8,
    step=0.05,
    fractional=False,
)


def sphere(x):
    return x**2


def rastrigin(x):
    return x**2 + 10 - 10 * np.cos(2 * np.pi * x)


class Known(Landscape):
    """0 where every element is 3.7 and the dimension is ``best``; higher everywhere else."""

    def __init__(self, function, best):
        super().__init__(np.array([10.0]))
        self.function, self.best = function, best
        self.seen = []

    def evaluate(self, positions, dimensions):
        assert np.all((positions >= 0) & (positions < 10))
        terms = self.function(positions[..., 0].astype(float) - 3.7)
        used = np.arange(positions.shape[1]) < dimensions[:, None]
        self.seen.append(dimensions.tolist())
        return Scores(
            (terms * used).sum(axis=1) + (dimensions - self.best) ** 4, np.where(used, terms, np.inf)
        )


def run(landscape, seed=0, **changes):
    swarm = Swarm(landscape, replace(PLAIN, **changes), np.random.default_rng(seed))
    return swarm, [solution.fitness for solution in swarm.iterate()]


def typical_fitness(function, best, **changes):
    return np.median([run(Known(function, best), seed, **changes)[1][-1] for seed in range(5)])


@pytest.mark.parametrize("dimension", [2, 7, 14])
def test_the_swarm_alone_finds_the_best_dimension_and_gathers_there(dimension):
    swarm, curve = run(Known(sphere, dimension), iterations=300)
    assert swarm.best.dimension == dimension
    assert swarm.best.elements == pytest.approx(3.7, abs=0.05)
    assert swarm.spread.argmax() + 2 == dimension
    assert swarm.spread.sum() == 40
    assert np.all(np.diff(curve) <= 0)


def test_fractional_bests_escape_the_local_minima_that_hold_the_swarm():
    assert typical_fitness(rastrigin, 12) > 10
    assert typical_fitness(rastrigin, 12, fractional=True) < 1


def test_an_artificial_best_is_formed_and_annealed_in_every_dimension():
    landscape = Known(sphere, 5)
    run(landscape, particles=3, iterations=1, fractional=True, annealing_steps=2)
    assert landscape.seen[1:] == [list(range(2, 15))] * 3


def test_annealing_refines_what_a_small_swarm_leaves():
    small = {"particles": 3, "iterations": 40, "dimensions": (8, 12)}
    assert typical_fitness(sphere, 10, **small) > 2
    assert typical_fitness(sphere, 10, annealing_steps=25, **small) < 0.1


def test_only_warm_annealing_climbs_out_of_a_local_minimum():
    lone = {
        "particles": 1,
        "iterations": 30,
        "dimensions": (1, 1),
        "annealing_steps": 150,
        "step": 0.15,
        "cooling": 0.98,
    }
    assert typical_fitness(rastrigin, 1, temperature=0, **lone) > 0.9
    assert typical_fitness(rastrigin, 1, temperature=50, **lone) < 0.1
