"""Multi-dimensional particle swarm optimisation, with fractional global best formation and annealing.

A position in dimension d is d elements, each a row of components. Positions are stored at the largest
dimension; the rows past d take no part in the fitness.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from audiosearch.arrays import Floats, Ints

_ATTRACTION = 1.49
_FIRST_INERTIA, _LAST_INERTIA = 0.9, 0.4
_TOP_SPEED = 0.2
"""As a share of each component's range, and of the range of dimensions."""


@dataclass(frozen=True)
class SwarmSettings:
    particles: int
    iterations: int
    dimensions: tuple[int, int]
    """The least and the largest, both included."""
    annealing_steps: int
    temperature: float
    cooling: float
    step: float
    fractional: bool = True
    """Whether artificial global bests are formed."""
    anneal_every_dimension: bool = True
    """Otherwise only the best dimension is annealed."""


class Scores(NamedTuple):
    """Lower is better."""

    fitness: Floats
    """(positions,)."""
    elements: Floats
    """(positions, largest dimension): each element's own fitness; infinite where there is none."""


class Solution(NamedTuple):
    position: Floats
    dimension: int
    fitness: float

    @property
    def elements(self) -> Floats:
        return self.position[: self.dimension]


class Landscape(ABC):
    """What a swarm minimises. Only `evaluate` is required; the other methods are the published rules."""

    def __init__(self, limits: Floats) -> None:
        self.limits = limits.astype(np.float32)
        self._largest = np.nextafter(self.limits, np.float32(0))

    @abstractmethod
    def evaluate(self, positions: Floats, dimensions: Ints) -> Scores: ...

    def confine(self, positions: Floats) -> Floats:
        """Move every component into [0, limit), in place."""
        return np.minimum(np.maximum(positions, 0, out=positions), self._largest, out=positions)

    def scatter(self, shape: tuple[int, ...], random: Generator) -> Floats:
        """Elements to start from."""
        return self.confine(random.random((*shape, len(self.limits)), np.float32) * self.limits)

    def best_elements(self, positions: Floats, dimensions: Ints, scores: Scores, best: Solution) -> Floats:
        """The best element that any particle, of any dimension, holds in each place."""
        places = np.arange(positions.shape[1])
        chosen = positions[scores.elements.argmin(axis=0), places]
        return np.where((places < dimensions.max())[:, None], chosen, best.position)

    def neighbours(
        self, positions: Floats, dimensions: Ints, step: float, random: Generator
    ) -> tuple[Floats, Floats]:
        """A position near each one, and its fitness."""
        moved = self.confine(positions + step * random.standard_normal(positions.shape, np.float32))
        return moved, self.evaluate(moved, dimensions).fitness


class Swarm:
    """Each particle keeps a position, a velocity and a personal best in every dimension (Kiranyaz et al.)."""

    def __init__(
        self,
        landscape: Landscape,
        settings: SwarmSettings,
        random: Generator,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> None:
        """``checkpoint`` is called after every batch of evaluations, and may wait or raise."""
        self._checkpoint = checkpoint
        self._landscape, self._settings, self._random = landscape, settings, random
        least, largest = settings.dimensions
        self._range = np.arange(least, largest + 1)
        shape = (settings.particles, len(self._range))
        self._particles = np.arange(settings.particles)
        self._levels = random.integers(len(self._range), size=settings.particles)
        """Each particle's dimension, as a position in the range."""
        self._level_velocities = np.zeros(settings.particles, np.int64)
        self._positions = landscape.scatter((*shape, largest), random)
        self._velocities = np.zeros_like(self._positions)
        self._personal_bests = self._positions.copy()
        self._personal_fitness = np.full(shape, np.inf)
        self._global_bests = self._positions[0].copy()
        self._global_fitness = np.full(len(self._range), np.inf)
        self.best = Solution(self._global_bests[0].copy(), least, np.inf)
        """The best ever met; annealing may lead the global bests away from it."""

    @property
    def spread(self) -> Ints:
        """The number of particles in each dimension, from the least to the largest."""
        return np.bincount(self._levels, minlength=len(self._range))

    def iterate(self) -> Iterator[Solution]:
        """Run, giving the best solution so far after each iteration."""
        for inertia in np.linspace(_FIRST_INERTIA, _LAST_INERTIA, self._settings.iterations):
            positions, dimensions = self._positions[self._particles, self._levels], self._range[self._levels]
            scores = self._landscape.evaluate(positions, dimensions)
            self._remember(positions, scores.fitness)
            if self._settings.fractional:
                self._form_artificial_bests(positions, dimensions, scores)
            self._anneal()
            self._move(positions, float(inertia))
            self._change_dimensions(float(inertia))
            yield self.best

    def _remember(self, positions: Floats, fitness: Floats) -> None:
        better = fitness < self._personal_fitness[self._particles, self._levels]
        where = self._particles[better], self._levels[better]
        self._personal_bests[where], self._personal_fitness[where] = positions[better], fitness[better]
        order = np.argsort(fitness, kind="stable")
        levels, firsts = np.unique(self._levels[order], return_index=True)
        self._challenge(levels, positions[order[firsts]], fitness[order[firsts]])

    def _challenge(self, levels: Ints, positions: Floats, fitness: Floats, slack: Floats | int = 0) -> None:
        """Replace the global bests that these positions beat, or trail by less than ``slack``."""
        self._checkpoint()
        wins = fitness < self._global_fitness[levels] + slack
        self._global_bests[levels[wins]], self._global_fitness[levels[wins]] = positions[wins], fitness[wins]
        top = fitness.argmin()
        if fitness[top] < self.best.fitness:
            self.best = Solution(positions[top].copy(), int(self._range[levels[top]]), float(fitness[top]))

    def _form_artificial_bests(self, positions: Floats, dimensions: Ints, scores: Scores) -> None:
        elements = self._landscape.best_elements(positions, dimensions, scores, self.best)
        artificial = np.broadcast_to(elements, self._global_bests.shape)
        fitness = self._landscape.evaluate(artificial, self._range).fitness
        self._challenge(np.arange(len(self._range)), artificial, fitness)

    def _anneal(self) -> None:
        settings = self._settings
        levels = np.flatnonzero(settings.anneal_every_dimension | (self._range == self.best.dimension))
        for step in range(settings.annealing_steps):
            neighbours, fitness = self._landscape.neighbours(
                self._global_bests[levels], self._range[levels], settings.step, self._random
            )
            # exp(-Δ/T) > uniform, the Metropolis rule, is the same as Δ < T times an exponential variate.
            temperature = settings.temperature * settings.cooling**step
            self._challenge(levels, neighbours, fitness, self._random.exponential(temperature, len(levels)))

    def _move(self, positions: Floats, inertia: float) -> None:
        where = self._particles, self._levels
        own, social = self._random.random((2, *positions.shape), np.float32)
        own *= self._personal_bests[where] - positions
        social *= self._global_bests[self._levels] - positions
        top_speed = _TOP_SPEED * self._landscape.limits
        velocities = inertia * self._velocities[where] + _ATTRACTION * (own + social)
        self._velocities[where] = np.clip(velocities, -top_speed, top_speed, out=velocities)
        self._positions[where] = self._landscape.confine(positions + velocities)

    def _change_dimensions(self, inertia: float) -> None:
        own, social = self._random.random((2, len(self._levels)))
        own *= self._personal_fitness.argmin(axis=1) - self._levels
        social *= self.best.dimension - self._range[self._levels]
        top_speed = max(1, round(_TOP_SPEED * len(self._range)))
        velocities = np.rint(inertia * self._level_velocities + _ATTRACTION * (own + social)).astype(np.int64)
        self._level_velocities = np.clip(velocities, -top_speed, top_speed)
        self._levels = np.clip(self._levels + self._level_velocities, 0, len(self._range) - 1)
