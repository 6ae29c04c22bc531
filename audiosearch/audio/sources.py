"""A sound to play or draw is a file's path or samples in memory; this reads both alike."""

from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TypeAlias

from audiosearch.arrays import Floats
from audiosearch.audio.decoder import Block, block_frames
from audiosearch.audio.reader import AudioStream, open_audio


@dataclass(frozen=True, eq=False)
class Samples:
    samples: Floats
    """(frames,) or (frames, channels)."""
    rate: int
    offset: float = 0.0
    """The time of the first frame. Ranges and positions are on this clock."""

    @property
    def end(self) -> float:
        return self.offset + len(self.samples) / self.rate


Source: TypeAlias = str | Samples


def open_source(source: Source) -> AbstractContextManager[AudioStream]:
    if isinstance(source, str):
        return open_audio(source)
    return nullcontext(AudioStream(iter([_MemoryDecoder(source)]), source.offset))


class _MemoryDecoder:
    def __init__(self, source: Samples) -> None:
        self._samples = source.samples[:, None] if source.samples.ndim == 1 else source.samples
        self.rate = source.rate
        self.channels: int = self._samples.shape[1]
        self.duration: float | None = len(self._samples) / self.rate

    def read(self, first: int, count: int | None) -> Generator[Block]:
        step = block_frames(self.channels, count)
        for position in range(first, len(self._samples), step):
            yield self._samples[position : position + step]

    def close(self) -> None:
        pass
