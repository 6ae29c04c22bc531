"""``audiosearch duplicates``."""

from pathlib import Path

import click

from audiosearch.cli import common


@click.command()
@common.json_option
@common.library_option
def duplicates(as_json: bool, library: Path | None) -> None:
    """List the files that hold the same recording."""
    from audiosearch.workflows.searching.duplicates import find_duplicates

    with common.open_session(library) as session, common.progress_job() as job:
        groups = find_duplicates(session, job)
    if as_json:
        common.print_json(*({"paths": [file.path for file in files]} for files in groups))
    elif groups:
        rows = [(n, file.duration, file.path) for n, files in enumerate(groups, 1) for file in files]
        common.print_table(("group", "duration", "path"), rows)
    else:
        common.print_line("No recording is in the library twice.")
