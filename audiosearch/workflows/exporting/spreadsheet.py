"""CSV that a spreadsheet shows as written, running nothing and converting nothing."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA = r"\s*[=+\-@＝＋－＠].*|[\t\r].*"
# "007", "1e5" and "3-4" would turn into 7, 100000 and a date. A plain whole number survives.
_NUMBER_LIKE = r"(?!(0|[1-9]\d{0,10})\Z)\s*[.,]?\d[\d\s.,:/%eE+\-]*"
_NEEDS_MARK = re.compile(rf"'*({_FORMULA}|{_NUMBER_LIKE})", re.DOTALL)


def as_cell(text: str) -> str:
    """Put the spreadsheets' mark for text, an apostrophe, before anything that they would interpret."""
    return "'" + text if _NEEDS_MARK.fullmatch(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_MARK.fullmatch(cell) else cell


def csv_text(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    """All text is quoted, for spreadsheets that split at semicolons. Excel needs the mark to see UTF-8."""
    text = io.StringIO()
    text.write("\ufeff" + ",".join(header) + "\r\n")
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()
