"""`labels import` and `labels export`."""

from pathlib import Path

import click

from audiosearch.cli import common
from audiosearch.workflows.label_files import export_labels, import_labels

_SKIPPED_SHOWN = 20


@click.group("labels")
def labels_command() -> None:
    """Import or export labels as CSV."""


@labels_command.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@common.json_option
@common.library_option
def import_command(file: Path, as_json: bool, library: Path | None) -> None:
    """Label the library's files from FILE, a table with the columns "path" and "label".

    A path may be absolute, relative, or just a name that only one file has. An empty label changes nothing.
    """
    with common.open_session(library) as session:
        report = import_labels(session, file)
    if as_json:
        common.print_json(report._asdict())
        return
    for problem in report.skipped[:_SKIPPED_SHOWN]:
        common.note(f"Skipped {problem}")
    common.print_line(report.summary)


@labels_command.command("export")
@click.argument("file", type=click.Path(path_type=Path))
@common.json_option
@common.library_option
def export_command(file: Path, as_json: bool, library: Path | None) -> None:
    """Write every file's path and label to FILE, to edit in a spreadsheet."""
    with common.open_session(library) as session:
        rows = export_labels(session, file)
    if as_json:
        common.print_json({"path": str(file.absolute()), "rows": rows})
    else:
        common.print_line(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} to {file}.")
