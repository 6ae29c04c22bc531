"""A 10-hour recording, through the program itself."""

import json
import os
import subprocess

import numpy as np
import pytest

from tests.support.libraries import PROGRAM
from tests.support.scenes import RATE, chirp, take, tune
from tests.support.sounds import pcm16, wave_header, write

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not hasattr(os, "wait4"), reason="needs wait4")]
MINUTES = 600
CALL_MINUTES = range(7, MINUTES, 40)
PASSAGE_MINUTE = 590


def run(*words):
    """The program's JSON lines, and its peak memory in megabytes."""
    with subprocess.Popen([*PROGRAM, *map(str, words), "--json"], stdout=subprocess.PIPE) as program:
        lines = [json.loads(line) for line in program.stdout]
        _, status, usage = os.wait4(program.pid, 0)
    assert status == 0
    return lines, usage.ru_maxrss / 1024


def test_ten_hours_are_indexed_and_searched_in_500_mb(tmp_path):
    passage, call, night = tune(20, seed=0), chirp(6000, 8000), tmp_path / "sounds" / "night.wav"
    night.parent.mkdir()
    with open(night, "wb") as file:
        file.write(wave_header(2 * 60 * MINUTES * RATE, RATE))
        for minute in range(MINUTES):
            events = [(30, 0.2 * call)] * (minute in CALL_MINUTES) + [(10, passage)] * (
                minute == PASSAGE_MINUTE
            )
            file.write(pcm16(take(60, events, seed=minute, noise=0.01)))
    queries = [
        write(tmp_path / f"{n}.wav", query, RATE)
        for n, query in enumerate((passage[5 * RATE : 8 * RATE], call))
    ]
    library = "--library", tmp_path / "library"

    (listed,), indexing = run("index", night.parent, *library)
    (passages, calls), searching = run("search", *queries, "--top", len(CALL_MINUTES), *library)
    night.unlink()

    print(f"indexing {indexing:.0f} MB, searching {searching:.0f} MB")
    assert max(indexing, searching) <= 500
    assert listed["duration"] == 60 * MINUTES
    first = passages["matches"][0]
    assert (first["kind"], first["start"]) == ("same", pytest.approx(60 * PASSAGE_MINUTE + 15, abs=0.1))
    starts = sorted(match["start"] for match in calls["matches"])
    assert starts == pytest.approx(60 * np.array(CALL_MINUTES) + 30, abs=0.1)
