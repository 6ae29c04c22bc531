"""Sounds whose neighbours belong to another class, to hear and relabel."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from audiosearch.ui.context import Context
from audiosearch.ui.text import counted
from audiosearch.ui.train.tables import SoundList, card
from audiosearch.ui.widgets.controls import button, column
from audiosearch.ui.widgets.empty_state import EmptyState
from audiosearch.ui.widgets.labels import ElidedLabel
from audiosearch.ui.workers import Pool
from audiosearch.workflows.classify import Classifier
from audiosearch.workflows.propose import Misfiled, misfiled


class MisfiledPanel(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._stale = True
        self._doubts: list[Misfiled] = []
        self.sounds = SoundList(
            context, "Sounds that seem misfiled", ["File", "Filed as", "Sounds like", "Confidence"], 3
        )
        self.relabel = button(
            "Relabel as suggested", self._relabel, tip="Only the label changes; the file stays where it is"
        )
        self.relabel.setEnabled(False)
        self._title = ElidedLabel("Sounds that seem misfiled", "heading")
        self._empty = EmptyState(context.theme, "magnify", "Looking for misfiled sounds…")
        self._pages = QStackedWidget()
        self._pages.addWidget(self._empty)
        self._pages.addWidget(self.sounds)
        self.setLayout(column(card(self._title, self._pages, self.relabel)))
        self.sounds.itemSelectionChanged.connect(self._selection_changed)

    def show_classifier(self, classifier: Classifier) -> None:
        self._stale = True
        if self.isVisible():
            self._look()

    def showEvent(self, event: QShowEvent) -> None:
        self._look()

    def _look(self) -> None:
        if self._stale:
            self._stale, session = False, self._context.session
            self._context.workers.run(
                lambda job: misfiled(session, job), self._adopt, key=self, pool=Pool.BULK
            )

    def _adopt(self, doubts: list[Misfiled]) -> None:
        self._empty.say(
            "Nothing seems misfiled",
            "No labelled sound lies clearly among those of another class.",
            "check-circle-outline",
        )
        self._pages.setCurrentWidget(self.sounds if doubts else self._empty)
        if doubts != self._doubts:
            self._doubts = doubts
            self._title.setText(
                f"{counted(len(doubts), 'sound')} to check: select one to hear it"
                if doubts
                else "Sounds that seem misfiled"
            )
            self.sounds.show_sounds(
                [
                    (file.path, file.label or "", suggestion, f"{confidence:.0%}")
                    for file, suggestion, confidence in doubts
                ]
            )
            self._selection_changed()

    def _selection_changed(self) -> None:
        self.relabel.setEnabled(bool(self.sounds.chosen_rows()))

    def _relabel(self) -> None:
        labels = {
            self._doubts[number].file.path: self._doubts[number].suggestion
            for number in self.sounds.chosen_rows()
        }
        self._context.edit_labels(
            lambda editor: editor.set_labels(labels),
            lambda _: self._adopt([doubt for doubt in self._doubts if doubt.file.path not in labels]),
        )
