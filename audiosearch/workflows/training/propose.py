"""What the nearest labelled neighbours say: labels for sounds that have none, and doubts about the rest."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from audiosearch.analysis import Corpus
from audiosearch.arrays import Floats, Ints, unit_rows
from audiosearch.learning.findings import Step
from audiosearch.learning.knn import NeighbourClassifier, smoothed
from audiosearch.learning.sampling import balanced_sample, groups_per_class, shuffled
from audiosearch.learning.scaling import Scaling, fit_scaling
from audiosearch.learning.vectors import blocks, class_means, take_largest
from audiosearch.learning.whitening import WithinClassWhitener
from audiosearch.progress import Job
from audiosearch.search.copies import copy_groups
from audiosearch.workflows.collection import Collection, FileRecord
from audiosearch.workflows.models.examples import (
    COLUMN_WEIGHTS,
    MAX_CLASSES,
    MAX_EXAMPLES,
    labelled_rows,
    sampled_segments,
    sound_classes,
)
from audiosearch.workflows.session import Session

_POOL = 5000
_FEW_EXAMPLES = 1000
_STRANGER = 0.55
_LEAST_CONFIDENCE = 0.15
_MISFILED_CONFIDENCE = 0.7
_MOST_MISFILED = 500


class Misfiled(NamedTuple):
    file: FileRecord
    suggestion: str
    confidence: float


class _Examples(NamedTuple):
    """A library's labelled segments, and a scaling that its unlabelled ones help to set."""

    rows: Ints
    labels: Ints
    scaling: Scaling
    pool: Floats
    """A sample of the whole library, as unit rows."""

    @classmethod
    def of(cls, collection: Collection) -> "_Examples":
        corpus, rows = collection.corpus, labelled_rows(collection)
        sounds = corpus.segment_sounds[rows]
        labels = sound_classes(collection)[1][sounds]
        kept = balanced_sample(labels, MAX_EXAMPLES, groups=sounds)
        pool = corpus.descriptors[np.sort(shuffled(len(corpus.descriptors))[:_POOL])]
        scaling = fit_scaling(pool, COLUMN_WEIGHTS)
        return cls(rows[kept], labels[kept], scaling, unit_rows(scaling.apply(pool)))


def _proposer(collection: Collection) -> Callable[[Ints], Floats]:
    """From segments to their (segments, classes) confidences."""
    examples, descriptors = _Examples.of(collection), collection.corpus.descriptors
    pool = examples.pool

    def vectors_of(rows: Ints) -> Floats:
        vectors = unit_rows(examples.scaling.apply(descriptors[rows]))
        return smoothed(vectors, pool) if len(examples.rows) < _FEW_EXAMPLES else vectors

    known = vectors_of(examples.rows)
    whitener = WithinClassWhitener(damping=10).fit(known, examples.labels)
    # A stranger is judged against how near this library's sounds usually lie to each other.
    sample = whitener.transform(pool[:_FEW_EXAMPLES])
    usual = float(np.median(take_largest(sample @ sample.T, 2)[1][:, -1]))
    knn = NeighbourClassifier(stranger=_STRANGER * usual).fit(whitener.transform(known), examples.labels)
    return lambda rows: knn.confidences(whitener.transform(vectors_of(rows)))


def _critic(collection: Collection) -> Callable[[Ints], Floats]:
    """Like `_proposer`, but no recording votes on itself, nor shapes the space with its label."""
    examples, corpus = _Examples.of(collection), collection.corpus
    groups = copy_groups(corpus)[corpus.segment_sounds]
    known = examples.scaling.apply(corpus.descriptors[examples.rows])
    knn = NeighbourClassifier().fit(known, examples.labels, groups[examples.rows])
    return lambda rows: knn.confidences(examples.scaling.apply(corpus.descriptors[rows]), groups[rows])


def _votes(corpus: Corpus, sounds: Ints, judge: Callable[[Ints], Floats]) -> Iterator[tuple[Ints, Floats]]:
    """Batches of ``sounds`` with their confidences, each the mean over a sound's segments."""
    for block in blocks(len(sounds)):
        rows, firsts = sampled_segments(corpus, sounds[block])
        shares = np.concatenate([judge(rows[part]) for part in blocks(len(rows))])
        yield sounds[block], np.add.reduceat(shares, firsts) / np.diff(firsts, append=len(rows))[:, None]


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
        for sounds, confidences in _votes(collection.corpus, unlabelled, _proposer(collection)):
            for sound_id, shares in zip(
                collection.corpus.sound_ids[sounds].tolist(), confidences, strict=True
            ):
                for rejected in rejections.get(sound_id, set()) & numbers.keys():
                    shares[numbers[rejected]] = 0
                if shares[best := shares.argmax()] >= _LEAST_CONFIDENCE:
                    proposals[sound_id] = names[best], round(float(shares[best]), 3)
            done += len(sounds)
            job.report(Step("Proposing labels", done, len(unlabelled)).progress())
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
    for batch, shares in _votes(collection.corpus, sounds, _critic(collection)):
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
