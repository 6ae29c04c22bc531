"""What the nearest labelled neighbours say: labels for sounds that have none, and doubts about the rest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from audiosearch.arrays import Floats, Ints
from audiosearch.learning.findings import Step
from audiosearch.learning.knn import NeighbourClassifier, smoothed
from audiosearch.learning.sampling import balanced_sample, groups_per_class, shuffled
from audiosearch.learning.scaling import fit_scaling
from audiosearch.learning.vectors import blocks, class_means, unit_rows
from audiosearch.learning.whitening import WithinClassWhitener
from audiosearch.progress import Job, Progress
from audiosearch.search.copies import copy_groups
from audiosearch.workflows.collection import Collection, FileRecord
from audiosearch.workflows.examples import (
    COLUMN_WEIGHTS,
    MAX_CLASSES,
    labelled_rows,
    sampled_segments,
    sound_classes,
)
from audiosearch.workflows.session import Session
from audiosearch.workflows.train import MAX_EXAMPLES, STAGE

_POOL = 5000
_FEW_EXAMPLES = 1000
_LEAST_CONFIDENCE = 0.15
_MISFILED_CONFIDENCE = 0.7
_MOST_MISFILED = 500


class Misfiled(NamedTuple):
    file: FileRecord
    suggestion: str
    confidence: float


class _Neighbours:
    """kNN over a library's labelled segments, in a space that its unlabelled ones help to shape."""

    def __init__(self, collection: Collection, *, smooth: bool) -> None:
        self._corpus = corpus = collection.corpus
        labels = sound_classes(collection)[1][corpus.segment_sounds]
        rows = labelled_rows(collection)
        rows = rows[balanced_sample(labels[rows], MAX_EXAMPLES, groups=corpus.segment_sounds[rows])]
        pool = corpus.descriptors[np.sort(shuffled(len(labels))[:_POOL])]
        self._scaling = fit_scaling(pool, COLUMN_WEIGHTS)
        self._pool = unit_rows(self._scaling.apply(pool)) if smooth and len(rows) < _FEW_EXAMPLES else None
        self._groups = None if smooth else copy_groups(corpus)[corpus.segment_sounds]
        vectors = self._vectors(rows)
        self._whitener = WithinClassWhitener(damping=10).fit(vectors, labels[rows])
        groups = None if self._groups is None else self._groups[rows]
        self._knn = NeighbourClassifier().fit(self._whitener.transform(vectors), labels[rows], groups)

    def vote(self, sounds: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Batches of ``sounds`` with their (sounds, classes) confidences, each the mean over its segments."""
        for block in blocks(len(sounds)):
            rows, firsts = sampled_segments(self._corpus, sounds[block])
            shares = np.concatenate([self._confidences(rows[part]) for part in blocks(len(rows))])
            yield sounds[block], np.add.reduceat(shares, firsts) / np.diff(firsts, append=len(rows))[:, None]

    def _confidences(self, rows: Ints) -> Floats:
        groups = None if self._groups is None else self._groups[rows]
        return self._knn.confidences(self._whitener.transform(self._vectors(rows)), groups)

    def _vectors(self, rows: Ints) -> Floats:
        vectors = unit_rows(self._scaling.apply(self._corpus.descriptors[rows]))
        return vectors if self._pool is None else smoothed(vectors, self._pool)


def propose(session: Session, job: Job, collection: Collection | None = None) -> int:
    """Replace the library's proposals, and give their number. It takes two classes, of one sound or more.

    A sound that is unlike every class gets none, and a label that the user rejected is not offered again.
    """
    collection = collection or session.collection()
    names, labels = sound_classes(collection)
    unlabelled = np.flatnonzero(labels < 0)
    proposals: dict[int, tuple[str, float]] = {}
    if len(unlabelled) and 2 <= len(names) <= MAX_CLASSES:
        numbers = {name: number for number, name in enumerate(names)}
        rejections, done = session.library.rejections(), 0
        for sounds, confidences in _Neighbours(collection, smooth=True).vote(unlabelled):
            for sound_id, shares in zip(
                collection.corpus.sound_ids[sounds].tolist(), confidences, strict=True
            ):
                for rejected in rejections.get(sound_id, set()) & numbers.keys():
                    shares[numbers[rejected]] = 0
                if shares[best := shares.argmax()] >= _LEAST_CONFIDENCE:
                    proposals[sound_id] = names[best], round(float(shares[best]), 3)
            done += len(sounds)
            step = Step("Proposing labels", done, len(unlabelled))
            job.report(Progress(STAGE, step.done, step.total, detail=step))
    if proposals or session.library.proposals():
        session.library.set_proposals(proposals)
    return len(proposals)


def misfiled(session: Session, job: Job) -> list[Misfiled]:
    """Labelled sounds whose neighbours, copies aside, clearly belong to another class; the clearest first.

    Only classes whose sounds mostly agree are considered: nothing is misfiled in a folder of odds and ends.
    """
    collection = session.collection()
    names, labels = sound_classes(collection)
    if not 2 <= len(names) <= MAX_CLASSES:
        return []
    sounds = np.flatnonzero(labels >= 0)
    best, confidence = np.zeros(len(labels), np.int64), np.zeros(len(labels))
    for batch, shares in _Neighbours(collection, smooth=False).vote(sounds):
        best[batch], confidence[batch] = shares.argmax(axis=1), shares.max(axis=1)
        job.checkpoint()
    own, best, confidence = labels[sounds], best[sounds], confidence[sounds]
    agreement = class_means((own == best)[:, None].astype(float), own, len(names))[:, 0]
    recordings = groups_per_class(own, copy_groups(collection.corpus)[sounds], len(names))
    settled = (agreement > 0.5 + 0.5 / len(names)) & (recordings >= 3)
    doubted = np.flatnonzero(
        (own != best) & (confidence >= _MISFILED_CONFIDENCE) & settled[own] & settled[best]
    )
    return [
        Misfiled(file, names[best[place]], float(confidence[place]))
        for place in doubted[np.argsort(-confidence[doubted], kind="stable")[:_MOST_MISFILED]]
        for file in collection.sound_files(sounds[place])
        if file.label == names[own[place]]
    ]
