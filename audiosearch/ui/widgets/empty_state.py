"""What a view shows while it has nothing else to show."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from audiosearch.ui.theme import Theme
from audiosearch.ui.widgets.controls import column, row
from audiosearch.ui.widgets.labels import PlainLabel


class EmptyState(QWidget):
    """An icon, a title, a line on what to do next, and buttons that do it."""

    def __init__(self, theme: Theme, icon: str, title: str, text: str = "", *buttons: QWidget) -> None:
        super().__init__()
        self._theme = theme
        self._icon = icon
        self._picture = QLabel()
        self.title = PlainLabel(title, "title", wrap=True)
        self.text = PlainLabel(text, "muted", wrap=True)
        for label in (self._picture, self.title, self.text):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.text.setMaximumWidth(460)
        explanation = row(None, self.text, None, spacing=0)
        explanation.setStretch(1, 100)
        actions = row(None, *buttons, None, spacing=8)
        actions.setContentsMargins(0, 6, 0, 0)
        self.setLayout(column(None, self._picture, self.title, explanation, actions, None, margin=14))
        self._draw_icon()
        theme.changed.connect(self._draw_icon)

    def say(self, title: str, text: str = "", icon: str | None = None) -> None:
        self.title.setText(title)
        self.text.setText(text)
        if icon is not None and icon != self._icon:
            self._icon = icon
            self._draw_icon()

    def _draw_icon(self) -> None:
        self._picture.setPixmap(self._theme.icon(self._icon, "faint").pixmap(40, 40))
