"""One whole training: search the settings, validate, decide what to trust, and fit the final model."""

from collections.abc import Callable, Sequence

import numpy as np

from audiosearch.arrays import Floats, Ints
from audiosearch.learning.findings import (
    C_VALUES,
    SEARCH_CLASSES,
    SEARCH_EXAMPLES,
    Findings,
    Step,
    TrainOptions,
    Trial,
    Validation,
    best_trial,
)
from audiosearch.learning.folds import FOLDS, Scheme, Split, families, scheme_splits
from audiosearch.learning.machines import Setting
from audiosearch.learning.model import Calibration, ClassModel, Evidence, calibrate
from audiosearch.learning.training import Problem, Trainer, Tuner, held_out_evidence, kernel_candidates
from audiosearch.learning.trust import ranking_gain, trusted_classes

_VALIDATION_WORK = 3_000_000
"""Splits × examples × classes, the classes counted as at least ten."""


class Study:
    """``sounds`` and ``groups`` give each of the problem's rows its file and its recording."""

    def __init__(self, problem: Problem, sounds: Ints, groups: Ints, tell: Callable[[Step], None]) -> None:
        self._problem = problem
        self._sounds = sounds
        self._groups = groups
        self._tell = tell
        self._done = self._total = 0
        self._curve: tuple[Trial, ...] = ()

    def run(self, options: TrainOptions, vectors: Floats) -> tuple[ClassModel, Calibration, Findings]:
        """``vectors`` are the rows as search sees them without labels."""
        problem, labels = self._problem, self._problem.labels
        splits = self._splits(options.scheme)
        strict = scheme_splits(Scheme.K_FOLD, labels, families(vectors, labels, self._groups), most=FOLDS)
        self._total = len(splits) + len(strict) + 1
        setting, kernel_trials = self.search(options)
        usual = self._test(splits, setting, "Validating")
        validation = self._validation(options.scheme, splits, usual)

        parts = self._test(strict, setting, "Checking that the folders are classes")
        doubted = Evidence(*(values[np.argsort(_unseen(strict))] for values in Evidence.join(parts)))
        calibration = calibrate(
            Evidence.join([*usual, doubted]), labels[np.r_[_unseen(splits), : len(labels)]]
        )
        trusted = trusted_classes(vectors, labels, self._groups, np.arange(len(labels)), doubted.margins)
        gain = ranking_gain(vectors, labels, strict, calibration.beliefs(doubted) * trusted)

        self._step("Fitting the final model")
        model = Trainer(problem).fit(setting)
        return model, calibration, Findings(setting, kernel_trials, self._curve, validation, trusted, *gain)

    def search(self, options: TrainOptions) -> tuple[Setting, tuple[Trial, ...]]:
        """Choose the kernel and gamma, then C. Also gives the kernels' trials."""
        candidates = kernel_candidates(options.kernel, options.C, options.gamma)
        self._total += len(candidates) + len(C_VALUES)
        tuner = self._tuner()
        trials = []
        for candidate in candidates:
            self._step(f"Trying the {candidate.kernel.written} kernel")
            trials.append(tuner.trial(candidate))
        best = best_trial(trials)
        for value in C_VALUES:
            self._step(f"Trying C = {value:,g}")
            self._curve += (best if value == best.setting.C else tuner.trial(best.setting._replace(C=value)),)
        return (best if options.C else best_trial([best, *self._curve])).setting, tuple(trials)

    def validate(self, scheme: Scheme, setting: Setting) -> Validation:
        splits = self._splits(scheme)
        self._total += len(splits)
        return self._validation(scheme, splits, self._test(splits, setting, "Validating"))

    def _step(self, doing: str) -> None:
        self._tell(Step(doing, self._done, self._total, self._curve))
        self._done += 1

    def _tuner(self) -> Tuner:
        """Over a sample, since every setting costs a fit for each fold."""
        sample, rows, _ = self._problem.sample(self._groups, SEARCH_EXAMPLES, SEARCH_CLASSES)
        return Tuner(sample, scheme_splits(Scheme.K_FOLD, sample.labels, self._groups[rows], most=FOLDS))

    def _splits(self, scheme: Scheme) -> list[Split]:
        labels = self._problem.labels
        most = max(FOLDS, _VALIDATION_WORK // (len(labels) * max(self._problem.class_count, 10)))
        return scheme_splits(scheme, labels, self._groups, most=most)

    def _test(self, splits: Sequence[Split], setting: Setting, doing: str) -> list[Evidence]:
        evidence = []
        for split in splits:
            self._step(doing)
            evidence.append(held_out_evidence(self._problem, split, setting))
        return evidence

    def _validation(
        self, scheme: Scheme, splits: Sequence[Split], evidence: Sequence[Evidence]
    ) -> Validation:
        tested, predicted = [], []
        for split, (margins, _) in zip(splits, evidence, strict=True):
            firsts = np.flatnonzero(np.diff(self._sounds[split.unseen], prepend=-1))
            tested.append(split.unseen[firsts])
            predicted.append(np.add.reduceat(margins, firsts).argmax(axis=1))
        rows = np.concatenate(tested)
        abridged = scheme is Scheme.LEAVE_ONE_OUT and len(splits) < len(np.unique(self._groups))
        return Validation(
            scheme,
            len(splits),
            self._problem.class_count,
            self._sounds[rows],
            self._problem.labels[rows],
            np.concatenate(predicted),
            abridged,
        )


def _unseen(splits: Sequence[Split]) -> Ints:
    return np.concatenate([split.unseen for split in splits])
