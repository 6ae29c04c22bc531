"""Accuracy inside long recordings: passages, occurrences and words."""

from collections import defaultdict

import numpy as np
import soxr

from audiosearch.audio.reader import read_mono
from tests.benchmarks import datasets
from tests.benchmarks.datasets import Clip
from tests.benchmarks.product import command, library_of, save, search
from tests.support.channels import pink_noise, room

RATE = 44100
EXCERPTS = 100
ELSEWHERE = {"start": -9, "end": -9}


def _tempo(samples, rate, rng):
    from librosa.effects import time_stretch

    factor = rng.choice([0.85, 1.15])
    return room(time_stretch(samples[: int(3 * factor * rate)], rate=factor), rate, 10, rng)


CONDITIONS = {
    "clean": lambda x, rate, rng: x[: 3 * rate],
    "room, 10 dB": lambda x, rate, rng: room(x[: 3 * rate], rate, 10, rng),
    "room, 0 dB": lambda x, rate, rng: room(x[: 3 * rate], rate, 0, rng),
    "tempo and room": _tempo,
}


def passage_queries(tracks, condition, folder, rng):
    """(query file, track, start) for seeded excerpts of 3 s from tracks of half a minute or more."""
    queries = []
    while len(queries) < EXCERPTS:
        track, start = tracks[rng.integers(len(tracks))], rng.uniform(0, 240)
        samples, rate = read_mono(track, start, start + 12)
        if len(samples) >= 12 * rate - 1:
            heard = CONDITIONS[condition](samples, rate, rng)
            queries.append((save(folder / f"{len(queries)}.wav", heard, rate), track, start))
    return queries


def passages(setup):
    rng, tracks = np.random.default_rng(setup.seed), datasets.music(setup.debian)
    library, staged = library_of([Clip(track, "", "") for track in tracks], setup.work / "music")
    absent = tracks[1::4]
    partial, _ = library_of([Clip(t, "", "") for t in tracks if t not in absent], setup.work / "less music")
    for condition in CONDITIONS:
        queries = passage_queries(tracks, condition, setup.work / "passages", rng)
        firsts = [matches[0] for matches in search(library, [path for path, *_ in queries], top=1)]
        right = np.array(
            [staged[m["path"]].path == track for m, (_, track, _) in zip(firsts, queries, strict=True)]
        )
        same = right & [match["kind"] == "same" for match in firsts]
        errors = [
            max(abs(m["start"] - q[2]), abs(m["end"] - q[2] - 3))
            for m, q in zip(firsts, queries, strict=True)
        ]
        timing = f"  within 0.1 s {np.mean(np.array(errors) <= 0.1):.1%}" * (condition == "clean")
        queries = passage_queries(absent, condition, setup.work / "passages", rng)
        false = np.mean(
            [m[0]["kind"] == "same" for m in search(partial, [path for path, *_ in queries], top=1)]
        )
        yield f"{condition}: top-1 {right.mean():.1%}  same {same.mean():.1%}  strangers {false:.1%}{timing}"


def _load(path):
    samples, rate = read_mono(path)
    return soxr.resample(samples, rate, RATE)


def _events(setup):
    time = np.arange(int(0.3 * RATE)) / RATE
    drums = {clip.label: clip.path for clip in datasets.drums(setup.debian) if clip.group == "lmms"}
    bark = _load(next(clip.path for clip in datasets.esc10(setup.data) if clip.label == "dog_bark"))
    loudest = max(np.abs(bark).argmax() - RATE // 10, 0)
    return {
        "chirp at 7 kHz": np.sin(2 * np.pi * (6000 + 4000 * time) * time) * np.hanning(len(time)),
        "thump at 60 Hz": np.sin(2 * np.pi * 60 * time) * np.exp(-12 * time),
        "kick": _load(drums["kick"])[: RATE // 2],
        "closed hat": _load(drums["closed hat"])[: RATE // 2],
        "bark": bark[loudest : loudest + RATE // 2],
        "word": _load(datasets.digits(setup.data)[420].path),
    }


def _hits(matches, truth):
    """For each match, whether it is the first to overlap one of the true (start, end) ranges."""
    left, hits = list(truth), []
    for match in matches:
        middle = (match["start"] + match["end"]) / 2
        found = next((place for place in left if place[0] - 0.1 < middle < place[1] + 0.1), None)
        hits.append(found is not None)
        left = [place for place in left if place is not found]
    return np.array(hits, bool)


def occurrences(setup):
    """Six sounds, 40 times each, 0 to 12 dB over half an hour of pink noise and rain, at speeds within 3%.

    The library also holds the two hours of music.
    """
    rng, events, truth = np.random.default_rng(setup.seed), _events(setup), defaultdict(list)
    rain = np.concatenate([_load(c.path) for c in datasets.esc10(setup.data) if c.label == "rain"])
    rain = np.concatenate([soxr.resample(rain, 100, 100 + 4 * n, "LQ") for n in range(8)]) / rain.std()
    take = np.concatenate([pink_noise(60 * RATE, rng).astype(np.float32) for _ in range(30)])
    take += 0.5 * rain[: len(take)]
    for slot, name in enumerate(rng.permutation(list(events) * 40)):
        sound = soxr.resample(events[name], RATE, RATE * rng.uniform(0.97, 1.03))
        first = int((7.4 * slot + rng.uniform(1, 6)) * RATE)
        take[first : first + len(sound)] += sound / sound.std() * 10 ** (rng.uniform(0, 12) / 20)
        truth[name].append((first / RATE, (first + len(sound)) / RATE))
    path, library = save(setup.work / "take" / "take.wav", take / 100, RATE), setup.work / "take library"
    command(library, "index", path.parent, datasets.music(setup.debian)[0].parent)
    for name, sound in events.items():
        start, end = truth[name][0]
        sources = {
            "clean": sound,
            "cut from the take": take[int((start - 0.1) * RATE) : int((end + 0.1) * RATE)],
        }
        for source, samples in sources.items():
            (matches,) = search(library, [save(setup.work / "event.wav", samples, RATE)], top=300)
            anywhere = _hits([m if m["path"] == str(path) else m | ELSEWHERE for m in matches], truth[name])
            matches = [match for match in matches if match["path"] == str(path)]
            hits, offered = (
                _hits(matches, truth[name]),
                np.array([m["kind"] != "weak" for m in matches], bool),
            )
            yield (
                f"{name}, {source}: {anywhere[:40].sum()} of 40 in the top 40; "
                f"not weak in the take: {hits[offered].sum()} right, {(~hits[offered]).sum()} wrong"
            )


def words(setup):
    """A voice's digits are sought in one take of the other voices' digits, run together."""
    rng, firsts, precisions = np.random.default_rng(setup.seed), [], []
    for group, others, queries in datasets.splits(datasets.digits(setup.data)):
        parts, truth, now = [], defaultdict(list), 0.0
        for place in rng.permutation(len(others)):
            samples, rate = read_mono(others[place].path)
            parts += [samples / samples.std(), np.zeros(int(rng.uniform(0, 0.2) * rate))]
            truth[others[place].label].append((now, now + len(samples) / rate))
            now += (len(samples) + len(parts[-1])) / rate
        take = np.concatenate(parts)
        path = save(
            setup.work / "words" / group / "take.wav",
            (take + 0.01 * rng.standard_normal(len(take))) / 20,
            rate,
        )
        command(setup.work / "words" / f"{group} library", "index", path.parent)
        answers = search(setup.work / "words" / f"{group} library", [clip.path for clip in queries], top=10)
        for clip, matches in zip(queries, answers, strict=True):
            hits = _hits(matches, truth[clip.label])
            firsts.append(hits[0])
            precisions.append(hits.mean())
    yield f"top-1 {np.mean(firsts):.1%}  precision of the top 10 {np.mean(precisions):.1%}"


JOBS = {"passages": passages, "occurrences": occurrences, "words": words}
