"""The peers' accuracy on the same sets and splits as `accuracy` and `learning`.

pip install opensmile
python -m tests.benchmarks.peers DATA DEBIAN
"""

import argparse
from pathlib import Path

import librosa
import numpy as np
import opensmile
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from audiosearch.arrays import unit_rows
from audiosearch.audio.reader import read_mono
from tests.benchmarks import librosa_peer
from tests.benchmarks.accuracy_clips import SETS
from tests.benchmarks.datasets import Scores, splits

SMILE = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)


def compare(samples, rate):
    padded = np.pad(samples, (0, max(rate // 4 - len(samples), 0)))  # It gives nothing for less.
    return np.nan_to_num(SMILE.process_signal(padded.clip(-1, 1), rate).to_numpy()[0])


def folds(clips, describe):
    rows = {clip: describe(*read_mono(clip.path)) for clip in clips}
    for _, *sides in splits(clips):
        yield [([rows[clip] for clip in side], np.array([clip.label for clip in side])) for side in sides]


def cosine_scores(sets, project=None):
    scores = Scores()
    for (known, labels), (queries, truths) in sets:
        steps = make_pipeline(StandardScaler(), *([project()] if project else [])).fit(known, labels)
        known, queries = (steps.transform(rows) for rows in (known, queries))
        if not project:
            known, queries = known.clip(-4, 4), queries.clip(-4, 4)
        for cosines, truth in zip(unit_rows(queries) @ unit_rows(known).T, truths, strict=True):
            scores.add(truth, labels[np.argsort(-cosines)])
    return scores


def accuracy(sets, classifier):
    right = [
        make_pipeline(StandardScaler(), classifier()).fit(*known).predict(queries) == truths
        for known, (queries, truths) in sets
    ]
    return f"accuracy {100 * np.concatenate(right).mean():.1f}"


def mfcc(samples, rate):
    cepstra = librosa.feature.mfcc(y=samples, sr=rate, n_mfcc=13, n_fft=256, hop_length=160, n_mels=26)
    return cepstra[1:]


def dtw_scores(clips):
    scores = Scores()
    for (known, labels), (queries, truths) in folds(clips, mfcc):
        for query, truth in zip(queries, truths, strict=True):
            totals = [librosa.sequence.dtw(query, other, metric="cosine", backtrack=False) for other in known]
            scores.add(truth, labels[np.argsort([total[-1, -1] / sum(total.shape) for total in totals])])
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("debian", type=Path)
    setup = parser.parse_args()
    for name in ("esc10", "drums"):
        for peer, describe in (("librosa", librosa_peer.statistics), ("openSMILE ComParE", compare)):
            sets = list(folds(SETS[name](setup), describe))
            print(
                f"{name}, {peer}: {cosine_scores(sets)}; SVM {accuracy(sets, lambda: SVC(C=10))}", flush=True
            )
            lda = LinearDiscriminantAnalysis
            print(f"{name}, {peer} + LDA: {cosine_scores(sets, lda)}; {accuracy(sets, lda)}", flush=True)
    print(f"digits, librosa MFCC + DTW: {dtw_scores(SETS['digits'](setup))}")


if __name__ == "__main__":
    main()
