import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiosearch.features import paper_sets, paper_sets_frames
from audiosearch.features.bands import HOP, RATE, WINDOW
from audiosearch.features.short_term import ShortTermMeter
from audiosearch.features.spectra import paginate

TIMES = np.arange(RATE) / RATE
NOISE = np.random.default_rng(0).normal(0, 0.1, RATE)


def tone(*partials):
    return sum(amplitude * np.sin(2 * np.pi * hertz * TIMES) for hertz, amplitude in partials)


def describe(samples):
    described = paper_sets.describe_segments([samples.astype(np.float32)], RATE, np.array([[5, 45]]))
    return dict(zip(paper_sets.NAMES, described[0], strict=True))


def test_the_sets_have_the_papers_sizes_and_distinct_names():
    sets = paper_sets.STATISTICS, paper_sets.MFCC, paper_sets.ACOUSTIC
    assert [len({paper_sets.NAMES[column] for column in columns}) for columns in sets] == [39, 39, 38]


def test_a_sine():
    values = describe(tone((400, 0.5)))
    expected = {
        "mean": 0,
        "variance": 10 * np.log10(0.125),
        "standard deviation": 0.5 / np.sqrt(2),
        "average deviation": 1 / np.pi,
        "skewness": 0,
        "kurtosis": -1.5,
        "band energy ratio": 1,
        "spectral centroid": 0.4,
        "transition rate": 800 / RATE,
        "fundamental frequency": 0.4,
        "flatness": 0,
        "tonality": 1,
        "tristimulus 1": 1,
        "tristimulus 2": 0,
        "RMS": 0.5 / np.sqrt(2),
        "amplitude": 0.5,
        "inharmonicity": 0,
        "noisiness": 0,
        "power": 10 * np.log10(0.125),
        "sub-band power 2": 10 * np.log10(0.125),
        # The Hann window spreads a sine over three bins, with magnitudes 1/2, 1 and 1/2.
        "irregularity": 1 / 1.5,
        "spectral crest": 10 * np.log10(641 / 1.5),
        "Δ RMS": 0,
        "ΔΔ variance": 0,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, abs=0.005)


def test_white_noise():
    values = describe(NOISE)
    assert values["kurtosis"] == pytest.approx(0, abs=0.1)
    assert values["flatness"] == pytest.approx(np.exp(-np.euler_gamma), abs=0.02)
    assert values["band energy ratio"] == pytest.approx(1 / 16, abs=0.01)
    assert values["sub-band power 5"] - values["sub-band power 4"] == pytest.approx(3, abs=0.6)
    assert values["noisiness"] > 0.7
    assert values["tristimulus 1"] == 0
    assert describe(np.eye(WINDOW)[np.arange(RATE) % WINDOW, 100])["smoothness"] < values["smoothness"] / 2


def test_harmonics():
    values = describe(tone((210, 0.4), (420, 0.1), (630, 0.2), (1050, 0.1)))
    assert values["tristimulus 1"] == pytest.approx(0.5, abs=0.02)
    assert values["tristimulus 2"] == pytest.approx(0.375, abs=0.02)
    assert values["odd-to-even ratio"] == pytest.approx(10 * np.log10(21), abs=0.3)
    assert values["inharmonicity"] < 0.01
    assert describe(tone((210, 0.4), (455, 0.1), (600, 0.1)))["inharmonicity"] > 0.03


def test_loudness_follows_stevens_law_and_differences_follow_change():
    assert describe(10 * NOISE)["loudness"] / describe(NOISE)["loudness"] == pytest.approx(
        100**0.23, rel=1e-3
    )
    fading = describe(tone((400, 1)) * 10 ** (-TIMES))
    assert fading["Δ power"] == pytest.approx(20 / 50, abs=0.02)
    assert fading["ΔΔ variance"] < 0.02


def test_frames_agree_with_librosa():
    import librosa

    samples = (NOISE * TIMES + tone((440, 0.2), (3000, 0.05))).astype(np.float32)
    frames = paper_sets_frames.measure_frames(next(paginate([samples], RATE)), ShortTermMeter())
    ours = dict(zip(paper_sets_frames.NAMES, frames[2:-2].T, strict=True))
    magnitudes = np.abs(librosa.stft(samples, n_fft=WINDOW, hop_length=HOP))[:, 2:-2]
    power = (magnitudes / WINDOW) ** 2 * 16 / 3
    mel = librosa.filters.mel(sr=RATE, n_fft=WINDOW, n_mels=40, norm=None) @ power
    theirs = {
        "RMS": librosa.feature.rms(y=samples, frame_length=WINDOW, hop_length=HOP)[0, 2:-2],
        "flatness": librosa.feature.spectral_flatness(S=magnitudes)[0],
        "spectral centroid": librosa.feature.spectral_centroid(S=magnitudes, sr=RATE)[0] / 1000,
        "spectral spread": librosa.feature.spectral_bandwidth(S=magnitudes, sr=RATE)[0] / 1000,
    }
    for name, values in theirs.items():
        assert ours[name] == pytest.approx(values, rel=0.03), name
    mfcc = librosa.feature.mfcc(S=librosa.power_to_db(mel, amin=1e-20, top_db=None), n_mfcc=13)
    assert np.abs([ours[name] for name in paper_sets_frames.MFCC] - mfcc).mean() < 0.3


@given(st.integers(1, 9))
def test_segments_do_not_depend_on_blocks_or_on_each_other(pieces):
    samples = (np.tile(NOISE[:8000], 18) * np.linspace(0, 1, 144_000)).astype(np.float32)
    spans = np.array([[0, 250], [125, 400], [800, 900]])
    together = paper_sets.describe_segments(np.array_split(samples, pieces), 8000, spans)
    assert together[2] == pytest.approx(paper_sets.describe_segments([samples], 8000, spans[2:])[0], abs=1e-3)


@pytest.mark.parametrize("samples", [np.zeros(4000), np.ones(4000), NOISE[:100], 1e-9 * NOISE, 1e3 * NOISE])
def test_odd_signals_give_finite_values(samples):
    described = paper_sets.describe_segments(
        [samples.astype(np.float32)], RATE, np.array([[0, 5], [500, 600]])
    )
    assert np.isfinite(described).all()
    assert not described[1].any()
