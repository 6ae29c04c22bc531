"""Where a file's label comes from, and how the user's own labels follow files about."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Container, Mapping
from typing import NamedTuple

NO_LEVEL = 0
"""Folders give no labels."""
FIRST_LEVEL = 1
LAST_LEVEL = -1
"""The folder that holds the file, however deep."""


class UserLabel(NamedTuple):
    label: str | None
    """Empty for "no label, whatever the folder says"; None for "the folder's label again"."""
    digest: bytes | None
    """Of the content that the file had when last seen."""


def folder_label(relative_folder: str, level: int) -> str | None:
    """The label of the files in ``relative_folder`` of a root."""
    names = relative_folder.split(os.sep)
    if not relative_folder or level == NO_LEVEL or level > len(names):
        return None
    return unicodedata.normalize("NFC", names[level - 1 if level > 0 else -1])


def follow_files(
    labels: Mapping[str, UserLabel], digests: Mapping[str, bytes], listed: Container[str]
) -> dict[str, UserLabel | None]:
    """The changes that bring ``labels`` up to date with moved and edited files; None deletes an entry.

    ``digests`` has the content of each file within reach; ``listed`` has failed and offline files too.
    A label goes with its content where that has moved, and otherwise stays with its path. One whose file
    is nowhere to be seen is kept, since the file may come back.
    """
    displaced = {path: entry for path, entry in labels.items() if digests.get(path) != entry.digest}
    leavers: defaultdict[bytes | None, list[str]] = defaultdict(list)
    for path in sorted(displaced):
        leavers[displaced[path].digest].append(path)

    changes: dict[str, UserLabel | None] = {}
    followed = set()
    for path, digest in digests.items():
        if digest in leavers and (path not in labels or path in displaced):
            # Identical files can carry different labels; the name tells which of them this one was.
            name = os.path.basename(path)
            source = min(leavers[digest], key=lambda old: (old in followed, os.path.basename(old) != name))
            changes[path] = displaced[source]
            followed.add(source)
    for path, entry in displaced.items():
        if path in digests:
            changes.setdefault(path, UserLabel(entry.label, digests[path]))
        elif path in followed and path not in listed:
            changes[path] = None
    return changes
