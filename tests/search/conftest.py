import pytest

from tests.support import scenes
from tests.support.libraries import indexed_session
from tests.support.sounds import write


@pytest.fixture(scope="package")
def sounds(tmp_path_factory):
    """Tunes, drum strokes, words, and a noisy take with calls in it."""
    folder = tmp_path_factory.mktemp("sounds")
    files = {f"tunes/{n}": scenes.tune(40, seed=n) for n in range(6)}
    for name, centre, decay in (("low", 150, 20), ("bright", 6000, 60), ("long", 2000, 8)):
        files |= {f"{name}/{n}": scenes.stroke(n, centre * (1 + n / 20), decay) for n in range(5)}
    for vowels in ("aiu", "uia", "iae", "eua"):
        files |= {f"{vowels}/{n}": scenes.word(vowels, 100 + 15 * n, 0.5 + n / 10) for n in range(3)}
    calls = [(3 + 7.5 * n, 0.3 * scenes.chirp(6000, 8000)) for n in range(8)]
    thumps = [(6 + 15 * n, scenes.chirp(90, 50)) for n in range(4)]
    files["field/take"] = scenes.take(62, calls + thumps + [(20, scenes.word("uai", 140, 0.7))])
    for name, samples in files.items():
        write(folder / f"{name}.wav", samples, scenes.RATE, "FLOAT")
    return folder


@pytest.fixture(scope="package")
def session(sounds, tmp_path_factory):
    with indexed_session(tmp_path_factory.mktemp("library"), sounds) as opened:
        yield opened
