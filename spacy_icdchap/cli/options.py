"""Options that commands share, and the one place where errors become exit codes."""

import os
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ..data.notes import NoteOptions

SOME_NOTES_FAILED = 1
STOPPED = 2
INTERRUPTED = 130

Model = Annotated[
    str, typer.Option("--model", "-m", help="icd10cm, icd9cm, or the name or path of a pipeline.", metavar="NAME")
]
InputFormat = Annotated[
    str | None,
    typer.Option("--input-format", help="text, csv, tsv, excel, jsonl, json or parquet, where no suffix says so."),
]
Encoding = Annotated[str, typer.Option("--encoding", help="The encoding of the input, such as cp1252 or utf-16.")]
Sheet = Annotated[str | None, typer.Option("--sheet", help="The Excel sheet to read.")]
IdColumn = Annotated[str | None, typer.Option("--id-column", help="The column of note ids.")]
TextColumn = Annotated[str | None, typer.Option("--text-column", help="The column of note texts.")]
PatientColumn = Annotated[str | None, typer.Option("--patient-column", help="The column of patient ids.")]
AdmissionColumn = Annotated[str | None, typer.Option("--admission-column", help="The column of admission ids.")]
Category = Annotated[
    list[str] | None,
    typer.Option(
        "--category", metavar="NAME", help="Read only notes of this category, such as 'Discharge summary'. Repeatable."
    ),
]
RowIds = Annotated[bool, typer.Option("--row-ids", help="Use each row's place as its id.")]
Top = Annotated[
    int | None,
    typer.Option("--top", min=1, metavar="N", help="List the best N codes, not those assigned or worth review."),
]
NProcess = Annotated[int, typer.Option("--n-process", min=1, metavar="N", help="Worker processes.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def note_options(given: dict[str, Any]) -> NoteOptions:
    """`given` holds a command's parameters by name."""
    from ..data.notes import NoteOptions

    names = ("encoding", "sheet", "id_column", "text_column", "patient_column", "admission_column", "row_ids")
    return NoteOptions(
        format=given["input_format"], categories=tuple(given.get("category") or ()), **pick(given, names)
    )


def pick(given: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: given[name] for name in names if given.get(name) is not None}


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Ends a command that raises ValueError, OSError or ImportError with the message alone, and exit code 2."""

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> None:
        try:
            function(*args, **kwargs)
        except BrokenPipeError:
            # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(STOPPED) from None
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None
        except (ValueError, OSError, ImportError) as error:
            typer.echo(f"Error: {_describe(error)}", err=True)
            raise typer.Exit(STOPPED) from None
        except typer.Exit, typer.Abort, typer.BadParameter:
            raise
        except Exception as error:
            # Python's own exit code, 1, would say that the run was done. The message may quote a note.
            typer.echo("".join(traceback.format_tb(error.__traceback__)), err=True, nl=False)
            typer.echo(f"Error: stopped by an unexpected {type(error).__name__}", err=True)
            raise typer.Exit(STOPPED) from None

    return run


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
