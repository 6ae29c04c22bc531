"""Which file holds the index, and how a damaged or outdated one gives way to an empty one.

A replacement takes the next number instead of the same name, since another process may have the old one open.
"""

import logging
import os
import re
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from audiosearch.analysis import RECIPE
from audiosearch.library import schema
from audiosearch.library.database import (
    Database,
    counters,
    delete_database,
    set_counter,
)
from audiosearch.library.errors import DamagedIndexError, DamageError, NewerLibraryError

_log = logging.getLogger(__name__)
_NAME = re.compile(r"index-(\d+)\.sqlite")
_IDS_PER_GENERATION = 10_000_000


class IndexFile:
    def __init__(self, folder: Path, has_roots: Callable[[], bool]) -> None:
        self._folder = folder
        self._has_roots = has_roots
        self._lock = threading.RLock()
        self._open(max(self._generations(), default=1))

    def close(self) -> None:
        self.database.close()

    def catch_up(self) -> None:
        """Move on to the newest index, if another process has replaced this one."""
        with self._lock:
            newest = max(self._generations(), default=self.generation + 1)
            if newest > self.generation:
                self.close()
                self._open(newest)

    def _generations(self) -> list[int]:
        return [int(found[1]) for name in os.listdir(self._folder) if (found := _NAME.fullmatch(name))]

    def _path(self, generation: int) -> Path:
        return self._folder / f"index-{generation}.sqlite"

    def _open(self, generation: int) -> None:
        database = Database(self._path(generation), durable=False)
        try:
            usable = self._prepare(database, generation)
        except BaseException:
            database.close()
            raise
        if not usable:
            database.close()
            self._open(generation + 1)
            return
        database.on_damage = lambda: self._replace(generation)
        self.database, self.generation = database, generation
        for older in self._generations():
            if older < generation:
                with suppress(OSError):  # Windows keeps a file that is open; the next launch deletes it.
                    delete_database(self._path(older))

    def _prepare(self, database: Database, generation: int) -> bool:
        def initialise(connection: sqlite3.Connection) -> None:
            set_counter(connection, "recipe", RECIPE)
            set_counter(connection, "incomplete", self._has_roots())
            first_id = (generation - 1) * _IDS_PER_GENERATION
            connection.execute("INSERT INTO sqlite_sequence VALUES ('sounds', ?)", (first_id,))

        try:
            if database.version(schema.INDEX):
                with database.connection() as connection:
                    recipe = counters(connection).get("recipe", 0)
                if recipe > RECIPE:
                    raise NewerLibraryError(self._folder)
                if recipe < RECIPE:
                    return False
            database.migrate(schema.INDEX, initialise)
        except DamageError:
            _log.warning("%s is damaged, and will be rebuilt.", database.path)
            return False
        return True

    def _replace(self, damaged: int) -> DamagedIndexError:
        with self._lock:
            if self.generation == damaged:
                _log.warning("%s is damaged, and will be rebuilt.", self.database.path)
                self.close()
                self._open(max([damaged + 1, *self._generations()]))
        return DamagedIndexError()
