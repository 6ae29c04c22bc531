"""Distances to class centroids, and the paper's discrimination measure (equation 4)."""

from typing import NamedTuple

import numpy as np

from audiosearch.arrays import Floats, Ints
from audiosearch.evolution.synthesis import as_rows
from audiosearch.kernels import kernel

_TINY = 1e-9


class ClassRows(NamedTuple):
    """Samples sorted by class, in the layout of `as_rows`. Class ``c`` is ``offsets[c]:offsets[c + 1]``."""

    rows: Floats
    offsets: Ints


def by_class(samples: Floats, classes: Ints) -> ClassRows:
    counts = np.unique(classes, return_counts=True)[1]
    return ClassRows(as_rows(samples[np.argsort(classes, kind="stable")]), np.append(0, np.cumsum(counts)))


def discrimination_measure(samples: Floats, classes: Ints) -> float:
    """The samples that are nearer to another class's centroid than to their own, plus the mean distance
    within a class over the least distance between centroids. Lower is better.
    """
    rows, offsets = by_class(samples, classes)
    return float(measure_each(rows, np.array([len(rows)]), offsets)[0][0])


def measure_each(features: Floats, dimensions: Ints, offsets: Ints) -> tuple[Floats, Floats]:
    """The measure of each run of ``dimensions`` rows, and each row's share of variance within classes."""
    measures, within = np.empty(len(dimensions)), np.empty(len(features))
    _measure_each(features, dimensions.astype(np.int64), offsets, measures, within)
    return measures, within


def centroid_distances(features: Floats, offsets: Ints) -> Floats:
    """float32 (classes, padded samples): squared distances."""
    centroids = np.empty((len(offsets) - 1, len(features)), np.float32)
    distances = np.empty((len(centroids), features.shape[1]), np.float32)
    _centroid_distances(features, offsets, centroids, distances)
    return distances


@kernel
def _centroid_distances(features: Floats, offsets: Ints, centroids: Floats, distances: Floats) -> None:
    dimension, count = features.shape
    for c in range(len(distances)):
        centroid, distance = centroids[c], distances[c]
        first, end = np.uint64(offsets[c]), np.uint64(offsets[c + 1])
        for j in range(dimension):
            total = np.float32(0)
            for member in range(first, end):
                total += features[j, member]
            centroid[j] = total / np.float32(end - first)
        for n in range(count):
            distance[n] = 0
        # Four features a pass, since the loop is otherwise bound by storing the distances.
        for j in range(0, dimension - 3, 4):
            f0, f1, f2, f3 = features[j], features[j + 1], features[j + 2], features[j + 3]
            m0, m1, m2, m3 = centroid[j], centroid[j + 1], centroid[j + 2], centroid[j + 3]
            for n in range(count):
                d0, d1, d2, d3 = f0[n] - m0, f1[n] - m1, f2[n] - m2, f3[n] - m3
                distance[n] += d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3
        for j in range(dimension - dimension % 4, dimension):
            f0, m0 = features[j], centroid[j]
            for n in range(count):
                distance[n] += (f0[n] - m0) * (f0[n] - m0)


@kernel
def _measure_each(
    features: Floats, dimensions: Ints, offsets: Ints, measures: Floats, within: Floats
) -> None:
    classes, count = len(offsets) - 1, offsets[-1]
    distances = np.empty((classes, features.shape[1]), np.float32)
    own, other = np.empty(count, np.float32), np.empty(count, np.float32)
    first = 0
    for particle, dimension in enumerate(dimensions):
        centroids = np.empty((classes, dimension), np.float32)
        _centroid_distances(features[first : first + dimension], offsets, centroids, distances)
        spread, least_gap = 0.0, np.inf
        for n in range(count):
            other[n] = np.inf
        for c in range(classes):
            distance = distances[c]
            total = np.float32(0)
            for member in range(np.uint64(offsets[c]), np.uint64(offsets[c + 1])):
                own[member] = distance[member]
                total += np.sqrt(distance[member])
            spread += total / (offsets[c + 1] - offsets[c]) / classes
            for n in range(count):
                other[n] = min(other[n], distance[n])
            for rival in range(c):
                gap = np.float32(0)
                for j in range(dimension):
                    gap += (centroids[c, j] - centroids[rival, j]) ** 2
                least_gap = min(least_gap, float(gap))
        misplaced = 0
        for n in range(count):
            misplaced += other[n] < own[n]
        # Coinciding centroids misplace nothing, so they must lose through the quotient.
        measures[particle] = misplaced + (spread + _TINY) / (np.sqrt(least_gap) + _TINY**2)
        for j in range(dimension):
            feature, squares = features[first + j], np.float32(0)
            for n in range(count):
                squares += feature[n] * feature[n]
            total_sum, explained = 0.0, 0.0
            for c in range(classes):
                class_sum = (offsets[c + 1] - offsets[c]) * centroids[c, j]
                total_sum += class_sum
                explained += class_sum * centroids[c, j]
            # The floor keeps a nearly constant feature from scoring well through rounding.
            floor = 1e-4 * count
            within[first + j] = (squares - explained + floor) / (squares - total_sum**2 / count + floor)
        first += dimension
