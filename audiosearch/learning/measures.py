"""How well classes are predicted. Equation numbers are Namboothiri and Anju's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from audiosearch.arrays import Floats, Ints


def ratio(parts: Floats | Ints, wholes: Floats | Ints) -> Floats:
    """``parts / wholes``, and 0 where there is no whole."""
    return np.asarray(parts / np.where(wholes == 0, 1, wholes))


@dataclass(frozen=True, eq=False)
class Confusion:
    counts: Ints
    """(classes, classes): how many samples of each row's class were assigned to each column's."""

    @classmethod
    def of(cls, truth: Ints, predicted: Ints, class_count: int) -> Self:
        cells = np.bincount(truth.astype(np.int64) * class_count + predicted, minlength=class_count**2)
        return cls(cells.reshape(class_count, class_count))

    @property
    def share_of_all(self) -> Floats:
        """Equation 4.1: the whole matrix sums to one."""
        return ratio(self.counts, self.counts.sum())

    @property
    def share_of_class(self) -> Floats:
        """Each row sums to one, so the diagonal is the recall."""
        return ratio(self.counts, self.counts.sum(axis=1, keepdims=True))

    @property
    def accuracy(self) -> float:
        """Equation 4.2."""
        return float(ratio(self.counts.trace(), self.counts.sum()))

    @property
    def recall(self) -> Floats:
        """Equation 4.3."""
        return ratio(self.counts.diagonal(), self.counts.sum(axis=1))

    @property
    def precision(self) -> Floats:
        """Equation 4.4."""
        return ratio(self.counts.diagonal(), self.counts.sum(axis=0))

    @property
    def f1(self) -> Floats:
        """Equation 4.5."""
        return ratio(2 * self.recall * self.precision, self.recall + self.precision)
