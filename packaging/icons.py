"""The application's icon, in the format that each system wants."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer


def make_icon(drawing: Path, target: Path) -> str:
    size = 256 if target.suffix == ".ico" else 512
    image = QImage(size, size, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(drawing)).render(painter)
    if not image.save(str(target)):
        raise OSError(f"Qt cannot write {target}")
    return str(target)
