"""What the reader asks of each of its decoders."""

from collections.abc import Generator
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

Block: TypeAlias = NDArray[Any]
"""(frames, channels) in the file's own type: int16 or int32 at full scale, float32 or float64."""


class DecoderError(Exception):
    """This decoder can give no more of the file. Another one may."""


class Decoder(Protocol):
    """An open file that holds at least one frame. Its constructor raises `DecoderError` otherwise."""

    rate: int
    channels: int
    duration: float | None
    """What the header claims, in seconds."""

    def read(self, first: int, count: int | None) -> Generator[Block]:
        """The blocks from frame ``first`` to the end. ``count`` hints at how many frames will be taken."""

    def close(self) -> None: ...


def block_frames(channels: int, count: int | None = None) -> int:
    """A block length that stays in the processor's cache, and is no more than the ``count`` wanted."""
    frames = max(4096, 2**18 // channels)
    return frames if count is None else max(1, min(frames, count))
