"""Writing WAV files."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile

from audiosearch.audio.decoder import Block
from audiosearch.audio.reader import open_audio
from audiosearch.errors import UnreadableAudioError

_MAX_WAVE_BYTES = 2**32 - 2**16
_SAMPLE_BYTES = {"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}


def write_wave(
    target: Path, blocks: Iterable[Block], rate: int, channels: int, subtype: str, container: str = "WAV"
) -> None:
    """Raises `OSError` when the file cannot be written."""
    name = str(target) if sys.platform == "win32" else os.fsencode(target)
    try:
        with soundfile.SoundFile(name, "w", rate, channels, subtype, format=container) as file:
            for block in blocks:
                file.write(np.ascontiguousarray(block))
    # soundfile reports a short write with an assertion.
    except (soundfile.SoundFileError, AssertionError) as error:
        raise OSError("the disk is full or cannot be written") from error


def copy_range(source: str, start: float, end: float, target: Path) -> None:
    """Save a time range with the source's own samples, rate and channels."""
    with open_audio(source, start, end) as stream:
        subtype = _exact_subtype(stream.source_blocks())
        too_big = (end - start) * stream.rate * stream.channels * _SAMPLE_BYTES[subtype] > _MAX_WAVE_BYTES
        blocks = stream.select(start, end).source_blocks()
        write_wave(target, blocks, stream.rate, stream.channels, subtype, "RF64" if too_big else "WAV")


def _exact_subtype(blocks: Iterable[Block]) -> str:
    subtype = None
    for block in blocks:
        if block.dtype != np.int32:
            return {"int16": "PCM_16", "float32": "FLOAT", "float64": "DOUBLE"}[block.dtype.name]
        if (block & 0xFF).any():
            return "PCM_32"
        subtype = "PCM_24"
    if subtype is None:
        raise UnreadableAudioError("has no audio in that range; it may have changed since it was indexed")
    return subtype
