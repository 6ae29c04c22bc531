"""libsndfile: the first choice for uncompressed containers, FLAC and short Ogg Vorbis."""

import os
import sys
from collections.abc import Generator
from typing import BinaryIO

import numpy as np
import soundfile

from audiosearch.audio.decoder import Block, DecoderError, block_frames

_UNKNOWN_LENGTH = 2**62
_TYPES = {
    **dict.fromkeys(("PCM_24", "PCM_32", "ALAC_20", "ALAC_24", "ALAC_32", "DWVW_24"), np.int32),
    **dict.fromkeys(("FLOAT", "VORBIS", "OPUS"), np.float32),
    "DOUBLE": np.float64,
}


class _ForwardFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Stops soundfile from seeking after every read, which is slow, and inexact in compressed files."""
        return False


class SndfileDecoder:
    def __init__(self, source: str | BinaryIO, true_frames: int | None = None) -> None:
        self._source = source
        self._used = False
        self._open()
        self.rate: int = self._file.samplerate
        self.channels: int = self._file.channels
        frames: int = self._file.frames
        if not frames or true_frames not in (None, frames):
            self.close()
            raise DecoderError("no samples, or not all of them")
        self.duration = frames / self.rate if frames < _UNKNOWN_LENGTH else None

    def read(self, first: int, count: int | None) -> Generator[Block]:
        kind = _TYPES.get(self._file.subtype, np.int16)
        if first >= self._file.frames:
            return
        try:
            skip = first - self._seek(first)
            self._used = True
            step = block_frames(self.channels, None if skip else count)
            while len(block := self._file.read(out=np.empty((step, self.channels), kind))):
                if skip < len(block):
                    yield block[skip:]
                skip = max(0, skip - len(block))
        except soundfile.SoundFileError as error:
            raise DecoderError(str(error)) from error

    def _open(self) -> None:
        source: str | bytes | BinaryIO = self._source
        if not isinstance(self._source, str):
            self._source.seek(0)
        elif sys.platform != "win32":
            source = os.fsencode(self._source)  # soundfile itself cannot encode every name
        try:
            self._file = _ForwardFile(source)
        except (soundfile.SoundFileError, TypeError) as error:  # TypeError: it is named .raw
            raise DecoderError(str(error)) from error

    def _seek(self, frame: int) -> int:
        """Go to ``frame``, or to the start where the codec (such as GSM) cannot seek exactly."""
        exact = soundfile.SoundFile.seekable(self._file) and self._file.format != "OGG"
        if exact:
            return int(self._file.seek(frame)) if frame or self._used else 0
        if self._used:
            self.close()
            self._open()
        return 0

    def close(self) -> None:
        self._file.close()
