"""What a fresh listing of a root means for its files in the index."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from audiosearch.audio.formats import has_audio_name
from audiosearch.library.files import Known
from audiosearch.library.scan import ABSENT, Listing

IN_THE_CLOUD = "is only in the cloud; download it to index it"


@dataclass
class Changes:
    to_read: list[bytes] = field(default_factory=list)
    removed: list[bytes] = field(default_factory=list)
    offline: dict[bytes, str | None] = field(default_factory=dict)
    """A reason for each file that goes offline, and None for each that comes back."""
    mounts: set[bytes] = field(default_factory=set)


def compare(
    listing: Listing,
    known: Mapping[bytes, Known],
    known_mounts: set[bytes],
    *,
    retry: bool,
    is_wanted: Callable[[bytes], bool],
) -> Changes:
    """A missing file counts as deleted only where its folder could be listed and its drive is there."""
    changes = Changes(mounts=set(listing.mounts))
    for path, stamp in listing.stamps.items():
        old = known.get(path)
        if old is None or old.stamp != stamp or (retry and old.failed):
            changes.to_read.append(path)
        elif old.offline:
            changes.offline[path] = None

    unplugged = known_mounts - listing.mounts
    out_of_reach = dict.fromkeys(unplugged, ABSENT) | listing.unreachable | listing.unreadable
    for path in (known.keys() | listing.placeholders) - listing.stamps.keys():
        old = known.get(path)
        if not (old.audio if old else has_audio_name(path)):
            reason = None
        elif path in listing.placeholders:
            reason = IN_THE_CLOUD
        elif out_of_reach and (blocked := [part for part in _lineage(path) if part in out_of_reach]):
            reason = out_of_reach[blocked[0]] if is_wanted(path) else None
            changes.mounts.update(unplugged.intersection(blocked))
        else:
            reason = None

        if reason is None:
            if old is not None:
                changes.removed.append(path)
        elif old is None or not old.offline:
            changes.offline[path] = reason
    return changes


def _lineage(path: bytes) -> list[bytes]:
    """The path and each folder above it, up to the root."""
    lineage = [path]
    while path:
        lineage.append(path := path.rpartition(os.sep.encode())[0])
    return lineage
