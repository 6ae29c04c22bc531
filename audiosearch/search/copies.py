"""Which sounds may be copies of one recording, judged without reading them again."""

from weakref import WeakKeyDictionary

import numpy as np

from audiosearch.analysis import STRIDE, Corpus
from audiosearch.arrays import Bools, Floats, Ints
from audiosearch.features import columns
from audiosearch.features.sketches import RECORDING
from audiosearch.search import reference

_WEIGHTS = columns.WEIGHTS * columns.within(0, 3700)
_WEIGHTS /= np.linalg.norm(_WEIGHTS)
_NEAR = 0.16
"""In usual spreads. Re-encoding and resampling move a descriptor less than this."""
_AXES, _NEIGHBOURS, _BLOCK, _STEPS = 10, 8, 8192, 48

_groups: WeakKeyDictionary[Corpus, Ints] = WeakKeyDictionary()


def copy_groups(corpus: Corpus) -> Ints:
    """A number for each sound, shared by likely copies. It errs towards joining, as validation needs."""
    if corpus not in _groups:
        pairs = near_pairs(corpus, _NEAR)
        parts = np.array_split(pairs, len(pairs) // _BLOCK + 1)
        alike = np.concatenate([_move_together(corpus, part) for part in parts])
        _groups[corpus] = connected_groups(len(corpus), pairs[alike])
    return _groups[corpus]


def connected_groups(count: int, pairs: Ints) -> Ints:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def near_pairs(corpus: Corpus, distance: float) -> Ints:
    """(pairs, 2) sounds of about one length whose mean descriptors lie within ``distance``."""
    if len(corpus) < 2:
        return np.empty((0, 2), np.intp)
    from scipy.spatial import KDTree

    points = _points(corpus)
    sample = points[:: len(points) // _BLOCK + 1]
    axes = np.linalg.eigh(np.cov(sample.T))[1][:, -_AXES:].astype(np.float32)
    # No distance grows by projection, so near sounds stay near in few dimensions.
    projected = points @ axes
    found = KDTree(projected).query(projected, _NEIGHBOURS, distance_upper_bound=distance)[1]
    pairs = np.column_stack([np.repeat(np.arange(len(corpus)), _NEIGHBOURS), found.ravel()])
    pairs = np.unique(np.sort(pairs[(pairs[:, 1] < len(corpus)) & (pairs[:, 0] != pairs[:, 1])]), axis=0)
    offsets = corpus.segment_offsets
    lengths = (corpus.spans[offsets[1:] - 1, 1] - corpus.spans[offsets[:-1], 0])[pairs]
    pairs = pairs[np.ptp(lengths, axis=1) <= 0.1 * lengths.max(axis=1, initial=0) + 5]
    gaps = [
        np.linalg.norm(points[block[:, 0]] - points[block[:, 1]], axis=1)
        for block in np.array_split(pairs, len(pairs) // _BLOCK + 1)
    ]
    return np.asarray(pairs[np.concatenate(gaps) <= distance])


def _move_together(corpus: Corpus, pairs: Ints) -> Bools:
    """Whether each pair's fine structure agrees moment by moment. Two takes of a steady noise don't."""
    starts = corpus.sketch_offsets[pairs] + corpus.spans[corpus.segment_offsets[pairs], 0] // STRIDE
    lengths = (corpus.sketch_offsets[pairs + 1] - starts).min(axis=1, keepdims=True).clip(1, _STEPS)
    steps, sketches = np.arange(_STEPS), corpus.sketches[RECORDING]
    first = sketches[starts[:, :1] + steps % lengths]

    def agreement(shift: int | Ints) -> Floats:
        second = sketches[starts[:, 1:] + (steps + shift) % lengths]
        return np.asarray(1 - np.bitwise_count(first ^ second).mean(axis=1) / 64)

    best = np.max([agreement(shift) for shift in range(-2, 3)], axis=0)
    return np.asarray((best > 0.8) | (best > agreement(lengths // 2) + 0.08))


def _points(corpus: Corpus) -> Floats:
    used = np.flatnonzero(_WEIGHTS)
    points = np.empty((len(corpus), len(used)), np.float32)
    for first in range(0, len(corpus), _BLOCK):
        offsets = corpus.segment_offsets[first : first + _BLOCK + 1]
        rows = (reference.standardise(corpus.descriptors[offsets[0] : offsets[-1]]) * _WEIGHTS)[:, used]
        points[first : first + _BLOCK] = (
            np.add.reduceat(rows, offsets[:-1] - offsets[0]) / np.diff(offsets)[:, None]
        )
    return points
