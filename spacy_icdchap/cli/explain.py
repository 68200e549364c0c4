"""`icdchap explain`: one note, with the reasons for its codes."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from ..data.note import Note, NoteError


def explain(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A file or folder; - is standard input.")],
    note_id: Annotated[str | None, typer.Option("--id", help="The note to show, where there are several.")] = None,
    model: options.Model = "icd10cm",
    top: options.Top = None,
    html: Annotated[bool, typer.Option("--html", help="Print an HTML page in place of text.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write a .html or .txt file.")] = None,
    overwrite: options.Overwrite = False,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    id_column: options.IdColumn = None,
    text_column: options.TextColumn = None,
    row_ids: options.RowIds = False,
) -> None:
    """Show one note with its sections, chapter sums, codes and evidence.

    \b
    Examples:
      icdchap explain summary.txt
      icdchap explain notes.csv --id 007 --output 007.html
    """
    reading = options.note_options(locals())
    from ..data.note import NoteError
    from ..data.notes import read_notes

    if output is not None and output.exists():
        if source.exists() and output.samefile(source):
            raise ValueError(f"{output} is also the input. Choose another --output")
        if not overwrite:
            raise ValueError(f"{output} exists. Give --overwrite to replace it")
    found = _choose(read_notes([source], reading), note_id, source)

    from .. import explanation
    from ..coding import check_size
    from ..loading import load, system_of

    nlp = load(model)
    if isinstance(note := check_size(nlp, found), NoteError):
        raise ValueError(str(note))
    view = explanation.explain(nlp(note.text), title=f"Note {note.id}, {system_of(nlp).title}", top=top)
    if output is not None:
        as_html = html or output.suffix.lower() in (".html", ".htm")
        output.write_text(view.html() if as_html else f"{view}\n", encoding="utf-8")
    else:
        typer.echo(view.html().encode() if html else view.text(color=True))


def _choose(notes: Iterable[Note | NoteError], note_id: str | None, source: Path) -> Note | NoteError:
    found = list(islice((note for note in notes if note_id in (None, note.id)), 2))
    if not found:
        raise ValueError(f"{source} holds no note" + ("" if note_id is None else f" with the id {note_id!r}"))
    if len(found) == 1:
        return found[0]
    if note_id is None:
        raise ValueError(f"{source} holds several notes. Choose one, as with --id {found[0].id or 'ID'}")
    raise ValueError(
        f"The id {note_id!r} is at {found[0].place} and at {found[1].place}. Give --id-column, or --row-ids"
    )
