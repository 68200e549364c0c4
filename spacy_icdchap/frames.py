"""Codes the notes in a pandas DataFrame. Spark shares the steps that work on columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow
from spacy.language import Language

from .coding import code_notes
from .data.columns import find_columns
from .data.note import Note, NoteError
from .data.notes import NoteOptions, note_columns
from .data.result_rows import COLUMNS, arrow_batch, arrow_schema, rows_of
from .loading import load

if TYPE_CHECKING:
    import pandas

_NOTES_IN_BATCH = 1_000


def code_dataframe(
    frame: pandas.DataFrame,
    model: str | Path | Language = "icd10cm",
    *,
    id_column: str | None = None,
    text_column: str | None = None,
    top: int | None = None,
    n_process: int = 1,
) -> pandas.DataFrame:
    """A row for each note and code, in the notes' order. A note with no code, or an error, keeps one row.

    The id column keeps its name and type. Without one, the index serves, under its name or as `id`.
    """
    import pandas

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    names = [str(name) for name in (*frame.columns, *levels)]
    text_at, id_at = find_note_columns(names, id_column, text_column)

    def column(at: int) -> Any:
        return frame.iloc[:, at] if at < frame.shape[1] else frame.index.get_level_values(levels[at - frame.shape[1]])

    ids = frame.index.to_flat_index() if id_at is None else column(id_at)
    name = check_id_name("id" if ids.name is None else ids.name)
    nlp = model if isinstance(model, Language) else load(model)
    positions, batches = [], []
    for rows, batch in code_column(nlp, column(text_at), top, n_process):
        positions += rows
        batches.append(batch)
    table = pyarrow.Table.from_batches(batches, arrow_schema()).drop_columns("id")
    codes = table.to_pandas(types_mapper={pyarrow.int32(): pandas.Int32Dtype()}.get)
    codes.insert(0, name, ids.array.take(positions))
    return codes


def find_note_columns(names: Sequence[str], id_column: str | None, text_column: str | None) -> tuple[int, int | None]:
    """The positions of the text and the id, by the names that files use."""
    columns = note_columns(NoteOptions(id_column=id_column, text_column=text_column))[:2]
    found = find_columns(names, [replace(c, option=f"{c.role}_column=") for c in columns], "DataFrame")
    return found["text"], found.get("id")


def check_id_name(name: Any) -> Any:
    if str(name).lower() in COLUMNS.keys() - {"id"}:
        raise ValueError(f"The id column is named {name!r}, as a column of the result is. Rename it")
    return name


def code_column(
    nlp: Language, texts: Iterable[Any], top: int | None = None, n_process: int = 1
) -> Iterator[tuple[list[int], pyarrow.RecordBatch]]:
    """Batches of result rows, with the position in `texts` of each row's note."""
    notes = (
        Note("", text) if isinstance(text, str) else NoteError("", "the text is null, or is not a string", "")
        for text in texts
    )
    tables = enumerate(rows_of(result.record) for result in code_notes(nlp, notes, top, n_process=n_process))
    for batch in batched(tables, _NOTES_IN_BATCH, strict=False):
        yield [at for at, rows in batch for _ in rows], arrow_batch([row for _, rows in batch for row in rows])
