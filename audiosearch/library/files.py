"""The index's list of files: which sound each holds, or why it holds none."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from audiosearch.library.database import Database, count_change, decode, encode
from audiosearch.library.errors import DamageError
from audiosearch.library.sounds import Sound, delete_sound, insert_sound, verify_facts


class Finding(NamedTuple):
    """What reading one file showed. With neither digest nor failure, the file is not audio."""

    root: int
    path: bytes
    """Relative to the root."""
    stamp: bytes | None
    """None has the next scan read the file again."""
    digest: bytes | None = None
    sound: Sound | None = None
    """May be left out when the index has this digest already."""
    failure: str | None = None


class Known(NamedTuple):
    """What a scan compares a file with."""

    stamp: bytes | None
    failed: bool
    offline: bool
    audio: bool


class FileTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def known(self, root: int) -> dict[bytes, Known]:
        with self._database.connection() as connection:
            rows = connection.execute(
                """SELECT path, iif(sound IS id, stamp, NULL), failure NOT NULL, offline NOT NULL,
                    coalesce(sound, failure, offline) NOT NULL
                FROM files LEFT JOIN sounds ON id = sound WHERE root = ?""",
                (root,),
            )
            return {row[0]: Known(*row[1:]) for row in rows}

    def mounts(self, root: int) -> set[bytes]:
        with self._database.connection() as connection:
            return {path for (path,) in connection.execute("SELECT path FROM mounts WHERE root = ?", (root,))}

    def verify(self) -> None:
        """Check the small tables that a scan relies on. The large ones are checked as they are read."""
        with self._database.reading() as connection:
            for table in ("files", "sounds"):
                if connection.execute(f"PRAGMA integrity_check({table})").fetchall() != [("ok",)]:
                    raise DamageError
            verify_facts(connection)

    @contextmanager
    def listing(self, root: int) -> Iterator[sqlite3.Cursor]:
        """A row for each audio file. Text that fails to decode inside the block counts as damage."""
        with self._database.connection() as connection:
            yield connection.execute(
                """SELECT path, id, failure, offline, silence, duration, rate, channels, tags
                FROM files LEFT JOIN sounds ON id = sound
                WHERE root = ? AND coalesce(id, failure, offline) NOT NULL ORDER BY path""",
                (root,),
            )

    def contents(self, root: int) -> Iterator[tuple[bytes, bytes | None]]:
        """Each file's path and digest, which is None where it failed or is offline."""
        with self._database.connection() as connection:
            yield from connection.execute(
                """SELECT path, iif(offline IS NULL, digest, NULL)
                FROM files LEFT JOIN sounds ON id = sound WHERE root = ?""",
                (root,),
            )

    def count(self, root: int) -> tuple[int, int]:
        """How many audio files a root has, and how many of those are offline."""
        with self._database.connection() as connection:
            files, offline = connection.execute(
                "SELECT count(coalesce(sound, failure, offline)), count(offline) FROM files WHERE root = ?",
                (root,),
            ).fetchone()
        return files, offline

    def failures(self, root: int) -> list[tuple[bytes, str]]:
        with self._database.connection() as connection:
            rows = connection.execute(
                "SELECT path, failure FROM files WHERE root = ? AND failure NOT NULL AND offline IS NULL",
                (root,),
            )
            return [(path, decode(failure)) for path, failure in rows]

    def digests(self, sound_ids: Iterable[int] | None = None) -> dict[int, bytes]:
        """The content digest of each of these sounds, or of all."""
        with self._database.connection() as connection:
            if sound_ids is None:
                return dict(connection.execute("SELECT id, digest FROM sounds"))
            return dict(
                connection.execute(
                    "SELECT id, digest FROM sounds WHERE id IN (SELECT value FROM json_each(?))",
                    (json.dumps([int(sound_id) for sound_id in sound_ids]),),
                )
            )

    def sound_ids(self, digests: Iterable[bytes]) -> dict[bytes, int]:
        with self._database.reading() as connection:
            found = {digest: _sound_id(connection, digest) for digest in digests}
        return {digest: sound_id for digest, sound_id in found.items() if sound_id is not None}

    def record(self, findings: Sequence[Finding]) -> list[Finding]:
        """Store a batch, and return the findings left out because their sound was pruned meanwhile."""
        rows, left_out = [], []
        with self._database.writing() as connection:
            for finding in findings:
                sound_id = None
                if finding.digest is not None:
                    sound_id = _sound_id(connection, finding.digest)
                    if sound_id is None and finding.sound is not None:
                        sound_id = insert_sound(connection, finding.digest, finding.sound)
                    if sound_id is None:
                        left_out.append(finding)
                        continue
                failure = None if finding.failure is None else encode(finding.failure)
                rows.append((finding.root, finding.path, finding.stamp, sound_id, failure))
            connection.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?, NULL)", rows)
            count_change(connection, "batches")
        return left_out

    def settle(self) -> None:
        """Say that the last batch is in, so that readers stop making do with an older snapshot."""
        with self._database.writing() as connection:
            count_change(connection, "files")

    def revise(
        self,
        root: int,
        *,
        removed: Iterable[bytes],
        offline: Mapping[bytes, str | None],
        mounts: Iterable[bytes],
    ) -> None:
        """Forget files, take others offline with a reason or back online with None, and note mount points."""
        with self._database.writing() as connection:
            connection.executemany(
                "DELETE FROM files WHERE root = ? AND path = ?", ((root, path) for path in removed)
            )
            connection.executemany(
                """INSERT INTO files (root, path, offline) VALUES (?, ?, ?)
                ON CONFLICT (root, path) DO UPDATE SET offline = excluded.offline""",
                ((root, path, reason and encode(reason)) for path, reason in offline.items()),
            )
            connection.execute("DELETE FROM mounts WHERE root = ?", (root,))
            connection.executemany("INSERT INTO mounts VALUES (?, ?)", ((root, path) for path in mounts))
            count_change(connection, "files")

    def adopt(self, inner: int, outer: int, prefix: str) -> None:
        """Hand a root's files to one that contains it at ``prefix``."""
        with self._database.writing() as connection:
            for table in ("files", "mounts"):
                connection.execute(
                    f"UPDATE OR REPLACE {table} SET root = ?, path = CAST(? || path AS BLOB) WHERE root = ?",
                    (outer, os.fsencode(prefix), inner),
                )
            count_change(connection, "files")

    def root_ids(self) -> set[int]:
        with self._database.connection() as connection:
            return {root for (root,) in connection.execute("SELECT DISTINCT root FROM files")}

    def forget_root(self, root: int) -> None:
        with self._database.writing() as connection:
            for table in ("files", "mounts"):
                connection.execute(f"DELETE FROM {table} WHERE root = ?", (root,))
            count_change(connection, "files")

    def prune_sounds(self) -> Iterator[None]:
        """Delete the sounds that no file holds and give their space back, yielding between short steps."""
        unused = "SELECT id FROM sounds WHERE NOT EXISTS (SELECT 1 FROM files WHERE sound = id)"
        with self._database.connection() as connection:
            candidates = [sound_id for (sound_id,) in connection.execute(unused)]
        for start in range(0, len(candidates), 200):
            with self._database.writing() as connection:
                for sound_id in candidates[start : start + 200]:
                    if connection.execute(f"{unused} AND id = ?", (sound_id,)).fetchone():
                        delete_sound(connection, sound_id)
            yield
        while self._release_pages():
            yield

    def _release_pages(self) -> bool:
        with self._database.connection() as connection:
            free = connection.execute("PRAGMA freelist_count").fetchone()[0]
            if free:
                connection.executescript("PRAGMA incremental_vacuum(2000)")
            return bool(connection.execute("PRAGMA freelist_count").fetchone()[0] < free)

    def proposals(self) -> dict[int, tuple[str, float]]:
        with self._database.connection() as connection:
            rows = connection.execute("SELECT sound, label, confidence FROM proposals")
            return {sound_id: (decode(label), confidence) for sound_id, label, confidence in rows}

    def set_proposals(self, proposals: Mapping[int, tuple[str, float]]) -> None:
        with self._database.writing() as connection:
            connection.execute("DELETE FROM proposals")
            connection.executemany(
                "INSERT INTO proposals SELECT id, ?, ? FROM sounds WHERE id = ?",
                ((encode(label), float(sure), int(sound)) for sound, (label, sure) in proposals.items()),
            )
            count_change(connection, "files")


def _sound_id(connection: sqlite3.Connection, digest: bytes) -> int | None:
    row = connection.execute("SELECT id FROM sounds WHERE digest = ?", (digest,)).fetchone()
    return None if row is None else int(row[0])
