"""Fits `audiosearch/search/reference.json`: each column's usual mean and spread, and a speech detector.

    python -m tests.benchmarks.fit_reference FOLDER

FOLDER holds the Debian packages named below, each unpacked into a folder of its name. None of them is a
benchmark set. A sound counts as speech by the package and folder that it came in.
"""

import json
import sys
from pathlib import Path

import numpy as np
import soxr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from audiosearch.audio.reader import read_mono
from audiosearch.errors import UnreadableAudioError
from audiosearch.features import columns
from audiosearch.features.extract import extract
from tests.support.channels import pink_noise

SPEECH = {
    "ktuberling-data/**/*": 600,
    "klettres-data/**/*": 400,
    "tuxpaint-stamps-default/**/*_desc*": 700,
    "asterisk-core-sounds-fr-wav/**/*": 100,
    "asterisk-core-sounds-it-wav/**/digits/*": 120,
    "asterisk-core-sounds-ru-wav/**/*": 100,
}
OTHER = {
    "tuxpaint-stamps-default/**/animals/**/*": 300,
    "tuxpaint-stamps-default/**/household/**/*": 100,
    "tuxpaint-stamps-default/**/vehicles/**/*": 100,
    "tuxpaint-stamps-default/**/hobbies/**/*": 100,
    "sonic-pi-samples/**/*": 200,
    "supertux-data/**/sounds/*": 100,
    "supertux-data/**/music/**/*": 60,
    "widelands-data/**/*": 150,
    "megaglest-data/**/tilesets/**/*": 100,
    "megaglest-data/**/commondata/**/*": 100,
    "megaglest-data/**/*hit*": 60,
    "megaglest-data/**/*walk*": 40,
}
SPEECH_BAND = (0, 3700)
TARGET = Path(__file__).parents[2] / "audiosearch" / "search" / "reference.json"


def descriptors(path, rng):
    """As it is, then twice at another speed with noise, one of them through a telephone's sample rate."""
    samples, rate = read_mono(path, 0, 20)
    samples = samples[-5 * rate :] if len(samples) > 10 * rate else samples
    takes = [(samples, rate)]
    for new_rate in (8000, 32000):
        take = soxr.resample(samples, rate * rng.uniform(0.85, 1.1), new_rate)
        noise = pink_noise(len(take), rng) * take.std() * 10 ** (-rng.uniform(15, 50) / 20)
        takes.append(((take + noise).astype(np.float32), new_rate))
    return [extract([take], take_rate).descriptors[0] for take, take_rate in takes]


def gather(folder):
    rng, rows, speech, groups = np.random.default_rng(0), [], [], []
    for pattern, most in (SPEECH | OTHER).items():
        paths = sorted(
            p for p in Path(folder).glob(pattern) if p.suffix in {".ogg", ".wav", ".flac", ".opus"}
        )
        paths = [p for p in paths if pattern in SPEECH or "_desc" not in p.name]
        for path in rng.permutation(paths)[:most]:
            try:
                rows.append(descriptors(path, rng))
            except (UnreadableAudioError, IndexError):
                continue
            speech.append(pattern in SPEECH)
            groups.append(pattern)
    return np.array(rows, np.float32), np.array(speech), np.array(groups)


def main(folder):
    rows, speech, groups = gather(folder)
    usual = np.concatenate([rows[~speech, 0], rows[speech, 0][::8]])
    mean, scale = usual.mean(axis=0), usual.std(axis=0)
    used = columns.within(*SPEECH_BAND)
    inputs = np.clip((rows - mean) / scale, -4, 4)[:, :, used].reshape(-1, used.sum())
    truth, groups = np.repeat(speech, 3), np.repeat(groups, 3)
    detector = LogisticRegression(C=0.01, class_weight="balanced", max_iter=1000)
    right = cross_val_predict(detector, inputs, truth, groups=groups, cv=GroupKFold(6)) == truth
    print(f"{speech.sum()} speech and {(~speech).sum()} other sounds")
    print(f"right on held-out sources: speech {right[truth].mean():.1%}, other {right[~truth].mean():.1%}")
    weights = np.zeros(len(mean))
    weights[used] = detector.fit(inputs, truth).coef_[0]
    table = zip(columns.NAMES, np.column_stack([mean, scale, weights]).tolist(), strict=True)
    lines = [f"{json.dumps(name)}: {json.dumps([float(f'{v:.4g}') for v in row])}" for name, row in table]
    body = ",\n".join(lines)
    TARGET.write_text(f'{{"speech bias": {detector.intercept_[0]:.3f}, "columns": {{\n{body}\n}}}}\n')


if __name__ == "__main__":
    main(sys.argv[1])
