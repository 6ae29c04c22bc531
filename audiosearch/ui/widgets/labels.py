"""Labels that never read their text as markup."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel

from audiosearch.ui.text import literal, printable

_FIRM_WIDTH = 130


class PlainLabel(QLabel):
    """``role`` is "muted", "heading", "title", "warning", "chip", or empty for ordinary text."""

    def __init__(self, text: str = "", role: str = "", *, wrap: bool = False, centred: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        if centred:
            self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(printable(text))

    def set_role(self, role: str) -> None:
        if role != self.property("role"):
            self.setProperty("role", role)
            self.style().unpolish(self)
            self.style().polish(self)


class ElidedLabel(PlainLabel):
    """One line that gives way when there is no room, with the whole text in its tooltip.

    A ``firm`` one keeps the room for a short text, so that its neighbours give way first.
    """

    def __init__(self, text: str = "", role: str = "", *, firm: bool = False) -> None:
        self._firm = firm
        super().__init__(text, role)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.expandtabs(1).splitlines()))
        self.setToolTip(literal(text) if text else "")

    def minimumSizeHint(self) -> QSize:
        whole = super().minimumSizeHint()
        return QSize(min(whole.width(), _FIRM_WIDTH) if self._firm else 0, whole.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment() | Qt.TextFlag.TextSingleLine, text)
