"""Dynamic time warping with cosine distance.

Sequences are float32 (frames, dimensions) with rows of length 1 or 0; `arrays.unit_rows` makes them so.

Whole clips align with the classic steps (1,1), (0,1), (1,0), the first at twice the cost, since their lengths
can differ freely. A query aligns inside a longer sequence with the steps (1,1), (1,2), (2,1), the last at
twice the cost; no cell then depends on its own row, so rows vectorise. No path gains by being short.
Costs and paths equal those of ``librosa.sequence.dtw`` for the same steps and ``weights_mul``.
"""

from itertools import pairwise

import numpy as np

from audiosearch.arrays import Floats, Ints
from audiosearch.kernels import kernel

_TILE_CELLS = 100_000
"""A tile of the cost matrix stays in the processor's second-level cache."""
_FAR = np.float32(1e30)


def cosine_costs(query: Floats, target: Floats) -> Floats:
    """(len(query), len(target)) distances from 0 to 2."""
    return np.asarray(np.maximum(1 - query @ target.T, 0))


def whole_costs(
    query: Floats, targets: Floats, offsets: Ints, *, query_weights: Floats, target_weights: Floats
) -> Floats:
    """The cost of aligning ``query`` end to end with each ``targets[offsets[k]:offsets[k + 1]]``.

    A step pays its cell's distance times the weight of each frame that it enters.
    """
    costs = np.empty(len(offsets) - 1, np.float32)
    tile_starts = np.unique(offsets[:-1] * len(query) // _TILE_CELLS, return_index=True)[1]
    for first, end in pairwise([*tile_starts, len(costs)]):
        rows, bounds = slice(offsets[first], offsets[end]), offsets[first : end + 1] - offsets[first]
        _align_whole(targets[rows] @ query.T, bounds, query_weights, target_weights[rows], costs[first:end])
    return costs


def subsequence_costs(query: Floats, target: Floats, *, breaks: Ints | None = None) -> tuple[Floats, Ints]:
    """For each frame of ``target``, the cost and first frame of the best path that ends there.

    No path runs into a frame listed in ``breaks`` (ascending) from an earlier one, so that many targets can
    be joined and scanned at once. Where no path ends, the cost is above 1e29.
    """
    width = max(_TILE_CELLS // len(query), 256)
    costs, starts = np.empty(len(target), np.float32), np.empty(len(target), np.int32)
    barriers = np.zeros(len(target) + 1, np.float32)
    if breaks is not None:
        barriers[breaks + 1] = _FAR
    edge_costs, edge_starts = np.full((len(query), 2), _FAR), np.zeros((len(query), 2), np.int32)
    for first in range(0, len(target), width):
        similarity = query @ target[first : first + width].T
        _scan_tile(
            similarity, first, barriers[first:], edge_costs, edge_starts, costs[first:], starts[first:]
        )
    return costs, starts


def whole_path(costs: Floats) -> Ints:
    """The (row, column) cells of the cheapest path from corner to corner of a cost matrix."""
    return _trace(np.ascontiguousarray(costs, np.float32), np.array([[1, 1, 2], [0, 1, 1], [1, 0, 1]]), False)


def subsequence_path(costs: Floats) -> Ints:
    """The cells of the cheapest path from the first row to the last. Needs half as many columns as rows."""
    if 2 * costs.shape[1] - 1 < costs.shape[0]:
        raise ValueError("the target is too short for the query")
    return _trace(np.ascontiguousarray(costs, np.float32), np.array([[1, 1, 1], [1, 2, 1], [2, 1, 2]]), True)


@kernel
def _align_whole(
    similarity: Floats, offsets: Ints, query_weights: Floats, target_weights: Floats, costs: Floats
) -> None:
    size = similarity.shape[1]
    row, entry, along = np.empty(size + 1, np.float32), np.empty(size, np.float32), np.empty(size, np.float32)
    for k in range(len(costs)):
        row[:] = _FAR
        # The first cell is paid for once.
        row[0] = -target_weights[offsets[k]] * max(1.0 - float(similarity[offsets[k], 0]), 0.0)
        for j in range(offsets[k], offsets[k + 1]):
            line, weight = similarity[j], target_weights[j]
            for i in range(size):
                cost = max(np.float32(1) - line[i], np.float32(0))
                along[i] = query_weights[i] * cost
                entry[i] = min(row[i] + along[i], row[i + 1]) + weight * cost
            total = row[0] = _FAR
            for i in range(size):
                total = min(total + along[i], entry[i])
                row[i + 1] = total
        costs[k] = max(float(row[size]), 0.0)


@kernel
def _scan_tile(
    similarity: Floats,
    first: int,
    barriers: Floats,
    edge_costs: Floats,
    edge_starts: Ints,
    end_costs: Floats,
    end_starts: Ints,
) -> None:
    """Three rolling rows, each led by the last two columns of the previous tile."""
    rows, width = similarity.shape
    totals, starts = np.full((3, width + 2), _FAR), np.zeros((3, width + 2), np.int32)
    for i in range(rows):
        line = similarity[i]
        total, above, second = totals[i % 3], totals[(i + 2) % 3], totals[(i + 1) % 3]
        start, above_start, second_start = starts[i % 3], starts[(i + 2) % 3], starts[(i + 1) % 3]
        for side in range(2):
            total[side], start[side] = edge_costs[i, side], edge_starts[i, side]
        if i == 0:
            for j in range(width):
                total[j + 2] = max(np.float32(1) - line[j], np.float32(0))
                start[j + 2] = first + j
        else:
            for j in range(width):
                cost = max(np.float32(1) - line[j], np.float32(0))
                diagonal, wide, tall = above[j + 1], above[j] + barriers[j], second[j + 1] + cost
                from_diagonal, from_wide, from_tall = above_start[j + 1], above_start[j], second_start[j + 1]
                origin = from_wide if wide < diagonal else from_diagonal
                best = wide if wide < diagonal else diagonal
                start[j + 2] = from_tall if tall < best else origin
                total[j + 2] = (tall if tall < best else best) + cost + barriers[j + 1]
        for side in range(2):
            edge_costs[i, side], edge_starts[i, side] = total[width + side], start[width + side]
    for j in range(width):
        end_costs[j], end_starts[j] = totals[(rows - 1) % 3, j + 2], starts[(rows - 1) % 3, j + 2]


@kernel
def _trace(costs: Floats, steps: Ints, open_ends: bool) -> Ints:
    """Each step is its rows, its columns and its weight."""
    rows, columns = costs.shape
    totals, taken = np.empty((rows, columns)), np.zeros((rows, columns), np.int8)
    for i in range(rows):
        for j in range(columns):
            best = costs[i, j] if i == 0 and (open_ends or j == 0) else np.inf
            for s in range(len(steps)):
                down, across = steps[s, 0], steps[s, 1]
                if i >= down and j >= across:
                    total = totals[i - down, j - across] + steps[s, 2] * costs[i, j]
                    if total < best:
                        best, taken[i, j] = total, s
            totals[i, j] = best
    i, j = rows - 1, columns - 1
    if open_ends:
        for end in range(columns - 2, -1, -1):
            if totals[i, end] <= totals[i, j]:
                j = end
    path = np.empty((rows + columns, 2), np.int64)
    place = len(path)
    while True:
        place -= 1
        path[place, 0], path[place, 1] = i, j
        if i == 0 and (open_ends or j == 0):
            return path[place:]
        i, j = i - steps[taken[i, j], 0], j - steps[taken[i, j], 1]
