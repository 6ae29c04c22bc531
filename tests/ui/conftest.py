"""Fixtures for the window. Any test here fails if it leaves a thread running."""

import os
import threading

import pytest
from PySide6.QtCore import QSettings

from audiosearch.ui.context import Context
from audiosearch.ui.theme import Theme
from audiosearch.workflows.session import Session

if not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

PATIENCE = 120_000
"""Milliseconds: the first job of a run may have to compile its kernels."""


@pytest.fixture(autouse=True)
def no_leaked_threads():
    before = set(threading.enumerate())
    yield
    # One thread owns the sound devices for the life of the process.
    started = [t for t in set(threading.enumerate()) - before if not t.name.startswith("audio-devices")]
    started = [thread for thread in started if not isinstance(thread, threading._DummyThread)]
    for thread in started:
        thread.join(5)
    assert [thread.name for thread in started if thread.is_alive()] == []


@pytest.fixture(scope="session")
def theme(qapp):
    return Theme("light")


@pytest.fixture
def settings(tmp_path_factory):
    return QSettings(str(tmp_path_factory.mktemp("settings") / "window.ini"), QSettings.Format.IniFormat)


@pytest.fixture
def session(tmp_path_factory):
    """An empty library. Override this fixture to give `context` another."""
    with Session(tmp_path_factory.mktemp("library")) as session:
        yield session


@pytest.fixture
def context(qtbot, session, theme, settings):
    """With its library read. Call ``context.refresh()`` and ``settle()`` after changing that."""
    context = Context(session, theme, settings)
    context.start()
    qtbot.waitUntil(lambda: context.collection is not None, timeout=PATIENCE)
    yield context
    context.close()


@pytest.fixture
def settle(qtbot, context):
    """A function that waits until no worker or stage has anything left to do."""
    return lambda: qtbot.waitUntil(lambda: context.workers.idle and context.stages.idle, timeout=PATIENCE)
