"""The product as the benchmarks use it: its commands, run in this process."""

import numpy as np
import soundfile

from tests.benchmarks.datasets import stage
from tests.support.libraries import run_command


def command(library, *words):
    outcome = run_command(*words, "--library", library)
    assert outcome.status == 0, outcome.err
    return outcome


def search(library, queries, *options, top):
    """Each query's matches."""
    records = command(library, "search", *queries, *options, "--top", top, "--json").records
    return [record["matches"] for record in records]


def library_of(clips, folder):
    """A library of unlabelled copies under meaningless names, and {path: clip}."""
    staged = stage(clips, folder / "sounds", labelled=False)
    command(folder / "library", "index", folder / "sounds")
    return folder / "library", staged


def save(path, samples, rate):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.asarray(samples, np.float32), rate, "FLOAT")
    return path
