"""`momab report`."""

from pathlib import Path
from typing import Annotated

import typer

from momab_dist.cli.summary import Metrics, Over, Superseded, Where, read_conditions
from momab_dist.errors import InputError
from momab_dist.paths import user_path
from momab_dist.text import printable


def report(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A results folder or an s3:// URL.")],
    metric: Metrics = None,
    where: Where = None,
    over: Over = None,
    superseded: Superseded = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write this file instead of DIR/report.html.")
    ] = None,
) -> None:
    """Write DIR/report.html: one self-contained page of a sweep's or a search's figures and numbers."""
    from momab_dist.analysis import report as page
    from momab_dist.store.folder import Folder

    out = out and user_path(out)
    if out is not None and (out.suffix.lower() not in (".html", ".htm") or not out.parent.is_dir()):
        raise InputError(f"--out {out}: name a local file that ends in .html, in a folder that exists")
    source = Folder(folder)
    html = page.report(source, read_conditions(where or []), metric or (), over, superseded).encode()
    if out is None:
        source.write(page.FILE, html)
    else:
        out.write_bytes(html)
    print(printable(str(out or f"{source}/{page.FILE}")))
