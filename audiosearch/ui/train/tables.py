"""The plain tables of the Train tab, and the list that plays its sounds."""

import os
from collections.abc import Iterable, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem, QWidget

from audiosearch.ui.context import Context
from audiosearch.ui.text import counted, literal, printable
from audiosearch.ui.widgets import dialogs
from audiosearch.ui.widgets.controls import Part, column, holding, row
from audiosearch.ui.widgets.labels import ElidedLabel

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def card(title: str | QWidget, content: QWidget, *controls: Part, note: QWidget | None = None) -> QWidget:
    heading = ElidedLabel(title, "heading") if isinstance(title, str) else title
    layout = column(row(heading, *controls, stretch=heading), content, stretch=content, margin=10)
    if note is not None:
        layout.addWidget(note)
    return holding(layout, "card")


class Listing(QTreeWidget):
    """Rows of text. The first ``words`` columns share the spare room; the others hold numbers."""

    def __init__(self, name: str, columns: Sequence[str], words: int = 1) -> None:
        super().__init__()
        self._words = words
        self.setAccessibleName(name)
        self.setHeaderLabels(list(columns))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setMinimumHeight(60)
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.setResizeContentsPrecision(0)
        for number in range(len(columns)):
            fitted = number >= words
            header.setSectionResizeMode(
                number, QHeaderView.ResizeMode.ResizeToContents if fitted else QHeaderView.ResizeMode.Stretch
            )
            if fitted:
                self.headerItem().setTextAlignment(number, _RIGHT)

    def fill(self, rows: Iterable[Sequence[str]]) -> list[QTreeWidgetItem]:
        items = [QTreeWidgetItem([printable(text) for text in texts]) for texts in rows]
        for item in items:
            for number in range(self.columnCount()):
                if number < self._words:
                    item.setToolTip(number, literal(item.text(number)))
                else:
                    item.setTextAlignment(number, _RIGHT)
        self.blockSignals(True)
        self.clear()
        self.addTopLevelItems(items)
        self.blockSignals(False)
        return items


class SoundList(Listing):
    """Files by name. Stepping onto one plays it."""

    heard = Signal(object)
    """With the file's path."""

    def __init__(self, context: Context, name: str, columns: Sequence[str], words: int = 1) -> None:
        super().__init__(name, columns, words)
        self._context = context
        self._paths: list[str] = []
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.itemSelectionChanged.connect(self._play)
        self.itemClicked.connect(self._play_again)
        self.itemActivated.connect(self._search)

    def show_sounds(self, rows: Sequence[Sequence[str]]) -> None:
        """Each row begins with a path."""
        self._paths = [path for path, *_ in rows]
        items = self.fill([os.path.basename(path), *rest] for path, *rest in rows)
        for item, path in zip(items, self._paths, strict=True):
            item.setToolTip(0, literal(path))

    def chosen_rows(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.chosen_rows():
            menu = QMenu(self)
            menu.addAction("More like this", self._search)
            menu.addAction("Set label…", self._ask_label)
            menu.exec(event.globalPos())
            menu.deleteLater()

    def _play(self) -> None:
        if len(rows := self.chosen_rows()) == 1:
            path = self._paths[rows[0]]
            self._context.speaker.play(path)
            self.heard.emit(path)

    def _play_again(self) -> None:
        if not self._context.speaker.playing:
            self._play()

    def _search(self) -> None:
        self._context.search_with(self._paths[self.currentIndex().row()])

    def _ask_label(self) -> None:
        paths = [self._paths[number] for number in self.chosen_rows()]
        label = dialogs.ask_label(self, f"Label for {counted(len(paths), 'file')}", self._context.classes)
        if label is not None:
            self._context.set_labels(paths, label)
