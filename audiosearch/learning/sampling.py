"""Bounded, balanced and repeatable choices of rows. numpy only."""

import numpy as np

from audiosearch.arrays import Ints


def ranks_within(keys: Ints, order: Ints) -> Ints:
    """Each row's place among the rows that share its key, when rows are taken in ``order``."""
    grouped = order[np.argsort(keys[order], kind="stable")]
    ranks = np.empty(len(keys), np.int64)
    ranks[grouped] = np.arange(len(keys)) - np.searchsorted(keys[grouped], keys[grouped])
    return ranks


def shuffled(count: int, seed: int = 0) -> Ints:
    return np.random.default_rng(seed).permutation(count)


def balanced_sample(labels: Ints, limit: int, *, groups: Ints | None = None) -> Ints:
    """At most ``limit`` row numbers, ascending. Small classes are kept whole and large ones thinned.

    Within a class, every group gives one row before any gives a second.
    """
    order = shuffled(len(labels))
    if groups is not None:
        order = order[np.argsort(ranks_within(groups, order)[order], kind="stable")]
    return np.sort(np.argsort(ranks_within(labels, order), kind="stable")[:limit])


def largest_classes(labels: Ints, most: int) -> Ints:
    """The row numbers, ascending, of the ``most`` largest classes."""
    return np.flatnonzero(np.isin(labels, np.argsort(-np.bincount(labels), kind="stable")[:most]))


def members(keys: Ints, count: int) -> list[Ints]:
    """The row numbers, ascending, of each key from 0 to ``count - 1``."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.searchsorted(keys[order], np.arange(1, count)))


def groups_per_class(labels: Ints, groups: Ints, class_count: int) -> Ints:
    """How many different groups each class has."""
    pairs = np.unique(groups.astype(np.int64) * class_count + labels)
    return np.bincount(pairs % class_count, minlength=class_count)
