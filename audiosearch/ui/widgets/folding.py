"""A section that folds away."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from audiosearch.ui.theme import Theme
from audiosearch.ui.widgets.controls import column


class FoldingSection(QWidget):
    """A heading that shows or hides ``content``."""

    def __init__(self, theme: Theme, title: str, content: QWidget) -> None:
        super().__init__()
        self._theme = theme
        self._content = content
        self.heading = QToolButton()
        self.heading.setText(title)
        self.heading.setProperty("role", "fold")
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setCheckable(True)
        self.heading.toggled.connect(self._unfold)
        self.setLayout(column(self.heading, content, spacing=4))
        self._unfold(False)

    def _unfold(self, unfolded: bool) -> None:
        self.heading.setIcon(self._theme.icon("chevron-down" if unfolded else "chevron-right", "muted"))
        self._content.setVisible(unfolded)
