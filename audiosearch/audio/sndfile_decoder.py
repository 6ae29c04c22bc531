"""libsndfile: the first choice for uncompressed containers, and the second for the rest."""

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
    def __init__(self, source: str | BinaryIO) -> None:
        by_bytes = isinstance(source, str) and sys.platform != "win32"
        try:
            self._file = _ForwardFile(os.fsencode(source) if by_bytes else source)  # type: ignore[arg-type]
        except (soundfile.SoundFileError, TypeError) as error:  # TypeError: named .raw
            raise DecoderError(str(error)) from error
        self.rate: int = self._file.samplerate
        self.channels: int = self._file.channels
        frames: int = self._file.frames
        # libsndfile cuts some MP3 streams short and invents audio in others, without an error.
        if not frames or self._file.subtype.startswith("MPEG"):
            self.close()
            raise DecoderError("no samples")
        self.duration = frames / self.rate if frames < _UNKNOWN_LENGTH else None

    def read(self, first: int, count: int | None) -> Generator[Block]:
        kind = _TYPES.get(self._file.subtype, np.int16)
        if first >= self._file.frames:
            return
        try:
            skip = first - self._seek(first)
            step = block_frames(self.channels, None if skip else count)
            while len(block := self._file.read(out=np.empty((step, self.channels), kind))):
                if skip < len(block):
                    yield block[skip:]
                skip = max(0, skip - len(block))
        except soundfile.SoundFileError as error:
            raise DecoderError(str(error)) from error

    def _seek(self, frame: int) -> int:
        """Go to ``frame``, or stay at the start where the codec (such as GSM) cannot seek."""
        return int(self._file.seek(frame)) if frame and soundfile.SoundFile.seekable(self._file) else 0

    def close(self) -> None:
        self._file.close()
