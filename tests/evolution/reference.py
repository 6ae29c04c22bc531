"""The paper's equations in plain numpy: what the kernels are tested and timed against."""

import numpy as np


def divide(a, b):
    return a / np.copysign(np.maximum(np.abs(b), 1e-3), b)


def tangent(angle):
    return divide(np.sin(angle), np.cos(angle))


OPERATORS = (
    lambda a, b: -a,
    lambda a, b: -b,
    np.maximum,
    np.minimum,
    lambda a, b: a * a,
    lambda a, b: b * b,
    lambda a, b: a + b,
    lambda a, b: 10 * (a + b),
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: 10 * a * b,
    divide,
    lambda a, b: np.sin(100 * np.pi * (a + b)),
    lambda a, b: np.cos(100 * np.pi * (a + b)),
    lambda a, b: tangent(100 * np.pi * a * b),
    lambda a, b: tangent(100 * np.pi * (a + b)),
    lambda a, b: 0.5 * np.exp(-(a - b) * (a - b)),
    lambda a, b: 0.5 * np.exp(-(a + b) * (a + b)),
)


def synthesize(elements, rows):
    """(elements, samples) from ``rows`` (inputs, samples)."""
    depth = elements.shape[1] // 2
    inputs, weights = np.divmod(elements[:, : depth + 1], 1)
    terms = weights[..., None] * rows[inputs.astype(int)]
    features = []
    with np.errstate(over="ignore", invalid="ignore"):
        for (value, *others), operators in zip(terms, elements[:, depth + 1 :].astype(int), strict=True):
            for operator, term in zip(operators, others, strict=True):
                value = OPERATORS[operator](value, term)
            features.append(value)
    return np.nan_to_num(np.tanh(features))


def discrimination_measure(samples, classes):
    members = classes == np.unique(classes)[:, None]
    shares = (members / members.sum(axis=1, keepdims=True)).astype(samples.dtype)
    centroids = shares @ samples
    squares = (centroids**2).sum(axis=1)[:, None] - 2 * centroids @ samples.T + (samples**2).sum(axis=1)
    distances = np.sqrt(np.maximum(squares, 0))
    misplaced = np.count_nonzero(distances.argmin(axis=0) != members.argmax(axis=0))
    gaps = np.linalg.norm(centroids[:, None] - centroids, axis=2)[np.triu_indices(len(centroids), 1)]
    return misplaced + (shares * distances).sum(axis=1).mean() / gaps.min()


def buried_classes(count=240, classes=4, noise=12, seed=0):
    """Classes that differ in three inputs, beside many more of louder noise."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    centres = np.random.default_rng(0).permutation(
        [[a, b, c] for a in (0, 3) for b in (0, 3) for c in (0, 3)]
    )
    signal = centres[labels] + 0.6 * random.normal(size=(count, 3))
    return np.hstack([signal, 5 * random.normal(size=(count, noise))]), labels
