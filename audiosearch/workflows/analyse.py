"""From a file to its features."""

from audiosearch.analysis import Analysis
from audiosearch.arrays import Floats
from audiosearch.audio.reader import open_audio, steered
from audiosearch.features.extract import extract, extract_short_term
from audiosearch.progress import Job


def analyse_file(path: str, job: Job) -> tuple[Analysis, int, int]:
    """A file's analysis, sample rate and channel count. It depends on nothing but the file."""
    with open_audio(path) as stream:
        return extract(steered(stream.mono_blocks(), job), stream.rate), stream.rate, stream.channels


def short_term_features(path: str, start: float = 0.0, end: float | None = None) -> Floats:
    """(frames, 23) features of a time range, named by `features.short_term.NAMES`."""
    with open_audio(path, start, end) as stream:
        return extract_short_term(stream.mono_blocks(), stream.rate)
