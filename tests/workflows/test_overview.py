import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiosearch.audio.sources import Samples
from audiosearch.errors import CancelledError
from audiosearch.progress import Job
from audiosearch.workflows.overview import DYNAMIC_RANGE, spectrogram, waveform
from tests.support.sounds import murmur, sparse_wave, tone, write

SOUND = murmur(40, 8000)


@given(first=st.integers(0, 20_000), frames=st.integers(1, 300_000), columns=st.integers(1, 500))
def test_each_column_holds_its_samples_extremes(first, frames, columns):
    drawn = waveform(Samples(SOUND, 8000, 5.0), 5 + first / 8000, 5 + (first + frames) / 8000, columns)
    columns = min(columns, frames)
    parts = np.split(SOUND[first : first + frames], np.arange(1, columns) * frames // columns)
    assert drawn.exact
    np.testing.assert_array_equal(
        [drawn.low, drawn.high], [[p.min() for p in parts], [p.max() for p in parts]]
    )


def test_a_spectrogram_shows_a_short_event_at_its_time_and_pitch(tmp_path):
    path = sparse_wave(tmp_path / "a.wav", 60, {45.05: tone(0.03, 3000, 16_000)}, 16_000)
    drawn = spectrogram(path, 10, 60, 500)
    column, row = np.unravel_index(drawn.levels.argmax(), drawn.levels.shape)
    assert (len(drawn.levels), column) == (500, 350)
    assert row / (drawn.levels.shape[1] - 1) * drawn.max_frequency == pytest.approx(3000, abs=40)
    assert (drawn.levels.max(), drawn.levels.min()) == pytest.approx((0, -DYNAMIC_RANGE))


def test_past_the_end_is_drawn_as_silence(tmp_path):
    path = write(tmp_path / "a.flac", tone())
    assert waveform(path, 0, 2, 4).high == pytest.approx([0.5, 0.5, 0, 0], abs=1e-3)
    assert not waveform(path, 3, 4, 4).high.any()
    assert spectrogram(path, 3, 4, 4).levels == pytest.approx(-DYNAMIC_RANGE)
    assert np.isfinite(spectrogram(path, 0.5, 0.5001, 100).levels).all()


def test_ten_hours_are_sampled_at_once_and_then_outlined_exactly(tmp_path):
    events = {18_000: tone(60, 100, 1000), 27_020: tone(0.05, 100, 1000, level=0.9)}
    path = sparse_wave(tmp_path / "a.wav", 36_000, events, 1000)
    tracemalloc.start()
    sampled, spectra = waveform(path, 0, 36_000, 8), spectrogram(path, 0, 36_000, 8)
    exact = waveform(path, 0, 36_000, 8, exact=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (sampled.exact, list(np.flatnonzero(sampled.high))) == (False, [4])
    assert spectra.levels.max(axis=1).argmax() == 4
    assert (exact.exact, list(np.flatnonzero(exact.high))) == (True, [4, 6])
    assert peak < 30e6
    zoomed = waveform(path, 27_000 - 0.5, 27_400 - 0.5, 400)
    assert (zoomed.exact, list(np.flatnonzero(zoomed.low))) == (True, [20])


def test_drawing_can_be_cancelled():
    job = Job()
    job.cancel()
    with pytest.raises(CancelledError):
        spectrogram(Samples(SOUND, 8000), 0, 40, 100, job)
