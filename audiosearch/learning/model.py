"""A trained classifier as plain arrays: from descriptors to calibrated beliefs. numpy only."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from audiosearch.arrays import Floats, Ints, unit_rows
from audiosearch.learning.machines import Kernel, Machines
from audiosearch.learning.scaling import Scaling
from audiosearch.learning.vectors import softmax

# Classes of near-identical examples would otherwise make every other sound a stranger.
_LEAST_ODDNESS_SPREAD = (0.12, 0.22)
_STRANGER = 0.02


class Evidence(NamedTuple):
    """What a model sees in some rows, before calibration."""

    margins: Floats
    """(rows, classes)."""
    oddness: Floats
    """(rows, 2): cosine distance to the nearest class centre, and log distance to the nearest example."""

    @classmethod
    def join(cls, parts: Iterable["Evidence"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Calibration(NamedTuple):
    """Learned from the evidence on sounds that a model had not seen."""

    sharpness: float
    usual_oddness: Floats
    oddness_spread: Floats

    def probabilities(self, evidence: Evidence) -> Floats:
        """(rows, classes), given that each row belongs to some class."""
        return softmax(evidence.margins * self.sharpness)

    def familiarity(self, evidence: Evidence) -> Floats:
        """1 for a row no odder than nine in ten of the classes' own sounds, falling to 0 for a stranger."""
        excess = ((evidence.oddness - self.usual_oddness) / self.oddness_spread).clip(0, 5)
        return np.asarray((np.exp(-np.square(excess).sum(axis=1)) - _STRANGER).clip(0) / (1 - _STRANGER))

    def beliefs(self, evidence: Evidence) -> Floats:
        """(rows, classes): what a row's sum lacks of 1 is the belief that it belongs to no class."""
        return self.probabilities(evidence) * self.familiarity(evidence)[:, None]


def fit_sharpness(margins: Floats, labels: Ints) -> float:
    """The softmax scale of least cross-entropy, every class weighing the same.

    As in Platt's method, one imagined mistake keeps a few flawless answers from giving certainty.
    """
    weights = 1 / np.bincount(labels)[labels]
    doubt = 1 / (len(labels) + 2)
    target = (1 - doubt) * margins[np.arange(len(labels)), labels] + doubt * margins.mean(axis=1)
    low, high = np.log(1e-2), np.log(1e4)
    for _ in range(16):
        middle = (low + high) / 2
        shares = softmax(margins * np.float32(np.exp(middle)))
        too_sharp = weights @ ((shares * margins).sum(axis=1) - target) > 0
        low, high = (low, middle) if too_sharp else (middle, high)
    return float(np.exp(middle))


def calibrated_loss(margins: Floats, labels: Ints) -> tuple[float, float]:
    """The mean cross-entropy at the best sharpness, every class weighing the same, and its standard error."""
    losses = -np.log(softmax(margins * fit_sharpness(margins, labels))[np.arange(len(labels)), labels])
    weights = 1 / np.bincount(labels)[labels]
    weights /= weights.sum()
    mean = weights @ losses
    return float(mean), float(np.linalg.norm(weights * (losses - mean)))


def calibrate(evidence: Evidence, labels: Ints) -> Calibration:
    typical, usual = np.quantile(evidence.oddness, [0.5, 0.9], axis=0)
    spread = np.maximum(usual - typical, _LEAST_ODDNESS_SPREAD)
    sharpness = fit_sharpness(evidence.margins, labels)
    return Calibration(sharpness, (typical + spread).astype(np.float32), spread.astype(np.float32))


@dataclass(frozen=True, eq=False)
class ClassModel:
    scaling: Scaling
    whitening: Floats
    """(columns, columns)."""
    machines: Machines
    """Their examples are unit rows."""
    lengths: Floats
    """Each example's length before it became a unit row."""
    centres: Floats
    """(classes, columns): unit rows."""

    def evidence(self, descriptors: Floats) -> Evidence:
        whitened = self.scaling.apply(descriptors) @ self.whitening
        lengths = np.linalg.norm(whitened, axis=1)
        points = unit_rows(whitened)
        products = points @ self.machines.examples.T
        closeness = products * (2 * lengths[:, None])
        closeness -= self.lengths
        closeness *= self.lengths
        squared_distances = np.square(lengths) - closeness.max(axis=1)
        # Relative to the examples' size, and kept off zero so that copies of examples don't skew calibration.
        remoteness = np.log(squared_distances.clip(0) / max(np.square(self.lengths).mean(), 1e-12) + 0.05) / 2
        oddness = np.column_stack([1 - (points @ self.centres.T).max(axis=1), remoteness])
        return Evidence(self.machines.margins(points, products), oddness)


def model_arrays(model: ClassModel, calibration: Calibration) -> dict[str, NDArray[Any]]:
    machines = model.machines
    return {
        "scaling": np.stack(model.scaling),
        "whitening": model.whitening,
        "kernel": np.array([list(Kernel).index(machines.kernel)]),
        "scalars": np.array([machines.gamma, calibration.sharpness]),
        "examples": machines.examples,
        "coefficients": machines.coefficients,
        "intercepts": machines.intercepts,
        "lengths": model.lengths,
        "centres": model.centres,
        "oddness": np.stack([calibration.usual_oddness, calibration.oddness_spread]),
    }


def model_from_arrays(arrays: Mapping[str, NDArray[Any]]) -> tuple[ClassModel, Calibration]:
    gamma, sharpness = arrays["scalars"].tolist()
    kernel = list(Kernel)[arrays["kernel"][0]]
    machines = Machines(kernel, gamma, arrays["examples"], arrays["coefficients"], arrays["intercepts"])
    model = ClassModel(
        Scaling(*arrays["scaling"]), arrays["whitening"], machines, arrays["lengths"], arrays["centres"]
    )
    return model, Calibration(sharpness, *arrays["oddness"])
