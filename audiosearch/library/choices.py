"""What the user decided, which nothing can recompute: folders, labels, rejections and settings."""

import json
import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from audiosearch.errors import LibraryError
from audiosearch.library import schema
from audiosearch.library.database import (
    Database,
    count_change,
    counters,
    decode,
    delete_database,
    encode,
)
from audiosearch.library.errors import DamageError
from audiosearch.library.labels import FIRST_LEVEL, UserLabel
from audiosearch.library.paths import is_within, moved

_log = logging.getLogger(__name__)


class Root(NamedTuple):
    """A folder that the user added."""

    id: int
    path: str
    label_level: int


class Choices:
    """Each change is on the disk, and in a backup, before its method returns."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "labels.sqlite"
        self._backup = folder / "labels.backup.sqlite"
        backed_up = self._backup.exists()
        try:
            self._database = _open_checked(self._path, must_exist=backed_up)
        except DamageError:
            self._database = self._restore()
        self._database.on_damage = lambda: DamageError(
            f"{self._path} is damaged. Start AudioSearch again to restore it from its backup."
        )

    def close(self) -> None:
        self._database.close()

    def revision(self) -> int:
        with self._database.connection() as connection:
            return counters(connection).get("choices", 0)

    def roots(self) -> list[Root]:
        rows = self._rows("SELECT id, path, label_level FROM roots ORDER BY path")
        return [Root(number, os.fsdecode(path), level) for number, path, level in rows]

    def add_root(self, path: str, replacing: Sequence[Root]) -> Root:
        with self._changing() as connection:
            connection.executemany("DELETE FROM roots WHERE id = ?", [(root.id,) for root in replacing])
            connection.execute(
                "INSERT OR IGNORE INTO roots VALUES (NULL, ?, ?)", (os.fsencode(path), FIRST_LEVEL)
            )
            number, level = connection.execute(
                "SELECT id, label_level FROM roots WHERE path = ?", (os.fsencode(path),)
            ).fetchone()
        return Root(number, path, level)

    def remove_root(self, root: Root) -> None:
        """Its labels and exclusions stay, and apply again if the folder is added again."""
        with self._changing() as connection:
            connection.execute("DELETE FROM roots WHERE id = ?", (root.id,))

    def relocate_root(self, root: Root, new_path: str) -> None:
        with self._changing() as connection:
            connection.execute("UPDATE roots SET path = ? WHERE id = ?", (os.fsencode(new_path), root.id))
            for table in ("labels", "exclusions"):
                paths = [os.fsdecode(path) for (path,) in connection.execute(f"SELECT path FROM {table}")]
                connection.executemany(
                    f"UPDATE OR REPLACE {table} SET path = ? WHERE path = ?",
                    [
                        (os.fsencode(moved(path, root.path, new_path)), os.fsencode(path))
                        for path in paths
                        if is_within(path, root.path)
                    ],
                )

    def set_label_level(self, root: Root, level: int) -> None:
        with self._changing() as connection:
            connection.execute("UPDATE roots SET label_level = ? WHERE id = ?", (level, root.id))

    def exclusions(self) -> list[str]:
        return [os.fsdecode(path) for (path,) in self._rows("SELECT path FROM exclusions ORDER BY path")]

    def set_excluded(self, path: str, excluded: bool) -> None:
        statement = (
            "REPLACE INTO exclusions VALUES (?)" if excluded else "DELETE FROM exclusions WHERE path = ?"
        )
        with self._changing() as connection:
            connection.execute(statement, (os.fsencode(path),))

    def labels(self) -> dict[str, UserLabel]:
        with self._database.connection() as connection:
            return _read_labels(connection)

    def set_labels(self, labels: Mapping[str, UserLabel]) -> None:
        with self._changing() as connection:
            _write_labels(connection, labels)

    def revise_labels(self, revise: Callable[[dict[str, UserLabel]], Mapping[str, UserLabel | None]]) -> None:
        """Apply the changes that ``revise`` finds, without overwriting a label that is set meanwhile."""
        if revise(self.labels()):
            with self._changing() as connection:
                _write_labels(connection, revise(_read_labels(connection)))

    def rejections(self) -> list[tuple[bytes, str]]:
        """The content digest and the label of each rejected proposal."""
        rows = self._rows("SELECT digest, label FROM rejections")
        return [(digest, decode(label)) for digest, label in rows]

    def set_rejected(self, proposals: Iterable[tuple[bytes, str]], rejected: bool) -> None:
        statement = (
            "REPLACE INTO rejections VALUES (?, ?)"
            if rejected
            else "DELETE FROM rejections WHERE digest = ? AND label = ?"
        )
        with self._changing() as connection:
            connection.executemany(statement, [(digest, encode(label)) for digest, label in proposals])

    def setting(self, name: str, default: Any) -> Any:
        rows = self._rows("SELECT json FROM settings WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def set_setting(self, name: str, value: object) -> None:
        """Settings change often and matter little, so they reach the backup with the next other change."""
        with self._database.writing() as connection:
            connection.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._database.connection() as connection:
            return connection.execute(query, parameters).fetchall()

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self._database.writing() as connection:
            yield connection
            count_change(connection, "choices")
        try:
            self._back_up()
        except (LibraryError, OSError) as error:
            _log.warning("The labels are saved, but their backup is not: %s", error)

    def _back_up(self) -> None:
        partial = self._backup.with_suffix(".partial")
        # The write lock keeps other processes off the partial file. A damaged source fails to copy.
        with self._database.writing(), self._database.connection() as connection:
            partial.unlink(missing_ok=True)
            connection.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(partial),))
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(self._backup)

    def _restore(self) -> Database:
        """Put the damaged file aside, where a recovery tool can still reach it, and take the backup."""
        kept = self._path.with_name(f"labels.damaged-{time.strftime('%Y%m%d-%H%M%S')}.sqlite")
        if self._path.exists():
            self._path.replace(kept)
        delete_database(self._path)
        if self._backup.exists():
            shutil.copyfile(self._backup, self._path)
            try:
                database = _open_checked(self._path, must_exist=True)
            except DamageError:
                delete_database(self._path)
                self._backup.replace(kept.with_suffix(".backup.sqlite"))
            else:
                _log.warning("%s was damaged, and has been restored from its backup.", self._path)
                return database
        raise LibraryError(
            f"The labels in {self._path.parent} are damaged, and so is their backup. They were set aside as "
            f"{kept.name}; start again and add your folders."
        )


def _open_checked(path: Path, *, must_exist: bool) -> Database:
    database = Database(path, durable=True)
    try:
        if database.version(schema.CHOICES):
            with database.connection() as connection:
                if connection.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                    raise DamageError
        elif must_exist:
            raise DamageError
        database.migrate(schema.CHOICES)
    except BaseException:
        database.close()
        raise
    return database


def _read_labels(connection: sqlite3.Connection) -> dict[str, UserLabel]:
    return {
        os.fsdecode(path): UserLabel(None if label is None else decode(label), digest)
        for path, digest, label in connection.execute("SELECT path, digest, label FROM labels")
    }


def _write_labels(connection: sqlite3.Connection, labels: Mapping[str, UserLabel | None]) -> None:
    for path, entry in labels.items():
        if entry is None:
            connection.execute("DELETE FROM labels WHERE path = ?", (os.fsencode(path),))
        else:
            label = None if entry.label is None else encode(entry.label)
            connection.execute(
                "REPLACE INTO labels VALUES (?, ?, ?)", (os.fsencode(path), entry.digest, label)
            )
