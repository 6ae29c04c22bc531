"""Fitting, cross-validating and tuning the SVM. Whatever is fitted sees a split's known side only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audiosearch.arrays import Floats, Ints, unit_rows
from audiosearch.learning.findings import Trial
from audiosearch.learning.folds import Split
from audiosearch.learning.machines import Kernel, Machines, Setting
from audiosearch.learning.model import ClassModel, Evidence, calibrated_loss
from audiosearch.learning.sampling import balanced_sample, largest_classes
from audiosearch.learning.scaling import fit_scaling
from audiosearch.learning.svm import BoundedSVC
from audiosearch.learning.vectors import class_means
from audiosearch.learning.whitening import WithinClassWhitener

_FIRST_C = 10.0
_GAMMAS = {
    Kernel.RBF: (1.0, 0.5, 2.0),
    Kernel.LINEAR: (1.0,),
    Kernel.POLYNOMIAL: (1.0, 3.0),
    Kernel.SIGMOID: (1.0, 0.5),
}
_KERNEL_CELLS = 40_000_000
"""The kernel values that all the machines of one model may look at together."""
_ABSENT_MARGIN = -2.0


@dataclass(frozen=True, eq=False)
class Problem:
    descriptors: Floats
    labels: Ints
    class_count: int
    weights: Floats
    """Of each column."""
    checkpoint: Callable[[], None]

    def part(self, rows: Ints) -> "Problem":
        return replace(self, descriptors=self.descriptors[rows], labels=self.labels[rows])

    def sample(self, groups: Ints, most_rows: int, most_classes: int) -> tuple["Problem", Ints, Ints]:
        """The largest classes, thinned and numbered anew; and which rows and classes those were."""
        rows = largest_classes(self.labels, most_classes)
        rows = rows[balanced_sample(self.labels[rows], most_rows, groups=groups[rows])]
        classes, labels = np.unique(self.labels[rows], return_inverse=True)
        return replace(self.part(rows), labels=labels, class_count=len(classes)), rows, classes


class Trainer:
    """Prepares a problem's space once, and then fits any number of settings in it."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._scaling = fit_scaling(problem.descriptors, problem.weights)
        scaled = self._scaling.apply(problem.descriptors)
        self._whitening = WithinClassWhitener().fit(unit_rows(scaled), problem.labels).matrix_
        whitened = scaled @ self._whitening
        self._lengths = np.linalg.norm(whitened, axis=1)
        self._points = unit_rows(whitened)
        self._centres = unit_rows(class_means(self._points, problem.labels, problem.class_count))

    def fit(self, setting: Setting) -> ClassModel:
        problem = self._problem
        coefficients = np.zeros((len(self._points), problem.class_count), np.float32)
        intercepts = np.full(problem.class_count, _ABSENT_MARGIN, np.float32)
        # Copies of one recording under two labels can leave a split without some class.
        present = np.unique(problem.labels)
        if len(present) > 1:
            most = min(2000, int((_KERNEL_CELLS / len(present)) ** 0.5))
            svm = BoundedSVC(*setting, max_rows=most, checkpoint=problem.checkpoint)
            fitted = svm.fit(self._points, problem.labels).machines_
            coefficients[:, present], intercepts[present] = fitted.coefficients, fitted.intercepts
        machines = Machines(setting.kernel, setting.gamma, self._points, coefficients, intercepts)
        return ClassModel(self._scaling, self._whitening, machines, self._lengths, self._centres)


def held_out_evidence(problem: Problem, split: Split, setting: Setting) -> Evidence:
    return Trainer(problem.part(split.known)).fit(setting).evidence(problem.descriptors[split.unseen])


class Tuner:
    """Scores settings on fixed splits."""

    def __init__(self, problem: Problem, splits: Sequence[Split]) -> None:
        self._problem = problem
        self._splits = [(split, Trainer(problem.part(split.known))) for split in splits]

    def trial(self, setting: Setting) -> Trial:
        problem = self._problem
        learned, margins = [], []
        for split, trainer in self._splits:
            model = trainer.fit(setting)
            own = model.machines.margins(model.machines.examples)
            learned.append(np.mean(own.argmax(axis=1) == problem.labels[split.known]))
            margins.append(model.evidence(problem.descriptors[split.unseen]).margins)
        truth = problem.labels[np.concatenate([split.unseen for split, _ in self._splits])]
        tested = np.concatenate(margins)
        accuracy = float(np.mean(tested.argmax(axis=1) == truth))
        return Trial(setting, float(np.mean(learned)), accuracy, *calibrated_loss(tested, truth))


def kernel_candidates(kernel: Kernel | None, C: float | None, gamma: float | None) -> list[Setting]:
    """The settings to compare first, the usual winner leading. What the user fixed is not searched."""
    kernels = _GAMMAS if kernel is None else [kernel]
    return [
        Setting(each, C or _FIRST_C, value)
        for each in kernels
        for value in (_GAMMAS[each] if gamma is None else [gamma])
    ]
