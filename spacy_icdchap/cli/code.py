"""`icdchap code`: notes to codes."""

import gc
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from ..data.encoders import Counts, Encoder
    from ..data.note import Note, NoteError
    from ..data.result import Result


def code(
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="INPUT", help="Files or folders; - or nothing is standard input.")
    ] = None,
    model: options.Model = "icd10cm",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="Its suffix chooses the format: .jsonl, .csv, .parquet, .spacy, .fhir.ndjson or .omop.csv.",
        ),
    ] = None,
    output_format: Annotated[
        str | None,
        typer.Option("--output-format", help="jsonl, csv, parquet, docbin, fhir or omop, where no suffix says so."),
    ] = None,
    top: options.Top = None,
    n_process: options.NProcess = 1,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an unfinished run, if there is one.")] = False,
    overwrite: options.Overwrite = False,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    id_column: options.IdColumn = None,
    text_column: options.TextColumn = None,
    patient_column: options.PatientColumn = None,
    admission_column: options.AdmissionColumn = None,
    category: options.Category = None,
    row_ids: options.RowIds = False,
) -> None:
    """Code notes from files, folders or standard input.

    Reads text, CSV, TSV, Excel, JSON Lines, Parquet, MIMIC, OMOP and FHIR. Writes one JSON line a note to
    standard output, or a file. A note that cannot be coded gives an error record, and exit code 1.

    \b
    Examples:
      icdchap code summary.txt
      icdchap code notes.csv --output codes.parquet --n-process 4
      icdchap code notes.csv --output codes.parquet --n-process 4 --resume
      icdchap code NOTEEVENTS.csv.gz --category "Discharge summary" --model icd9cm -o codes.csv
      icdchap code DocumentReference.ndjson --output Condition.ndjson
    """
    reading = options.note_options(locals())
    from ..data.files import STDIN
    from ..data.notes import read_notes

    if not inputs and sys.stdin.isatty():
        raise ValueError("No input. Name files or folders, or pipe notes in: see icdchap code --help")
    inputs = inputs or [STDIN]
    _check_paths(inputs, output, output_format, resume)

    from ..coding import code_notes, provenance_of
    from ..data.encoders import Encoder
    from ..loading import load
    from .progress import with_progress

    nlp = load(model)
    gc.freeze()  # The pipeline's tables need never be searched for garbage.

    def results(notes: Iterable[Note | NoteError], encoder: Encoder) -> Iterable[Result]:
        checked = map(encoder.check, notes)
        coded = code_notes(nlp, checked, top, n_process=n_process, with_docs=encoder.format == "docbin")
        return with_progress(coded, encoder.counts.notes)

    if output is None:
        encoder = Encoder(output_format or "jsonl", provenance_of(nlp))
        counts = _print(results(read_notes(inputs, reading), encoder), encoder)
    else:
        from ..data.checkpoint import digest_folder
        from ..data.output import Output, manifest_path, partial_path
        from ..loading import locate

        settings = {"value of --top": top, "digest of the pipeline's files": digest_folder(locate(model))}
        notes = read_notes(inputs, reading, skip=(output, manifest_path(output), partial_path(output)))
        target = Output(
            output, provenance_of(nlp), output_format, overwrite=overwrite, resume=resume, settings=settings
        )
        with target:
            counts = target.write(results(target.remaining(notes), target.encoder))
    if output or counts.errors or not counts.notes:
        where = f" Wrote {output}" if output else ""
        typer.echo(f"Notes coded: {counts.notes - counts.errors:,}. Errors: {counts.errors:,}.{where}", err=True)
    if counts.errors:
        raise typer.Exit(options.SOME_NOTES_FAILED)


def _check_paths(inputs: list[Path], output: Path | None, output_format: str | None, resume: bool) -> None:
    """Finds what it can before the pipeline is loaded."""
    from ..data import encoders
    from ..data.notes import list_files

    list_files(path for path in inputs if not path.is_dir())
    if output is not None:
        encoders.output_format(output, output_format)
        if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
            raise ValueError(f"{output} is also an input. Choose another --output")
    elif resume:
        raise ValueError("--resume needs --output")
    elif output_format in (*encoders.WITH_MANIFEST, *encoders.WHOLE_FILES):
        raise ValueError(f"--output-format {output_format} needs --output. Standard output takes jsonl or csv")


def _print(results: Iterable[Result], encoder: Encoder) -> Counts:
    stream = sys.stdout.buffer
    header = encoder.header
    for result in results:
        stream.write(header + encoder.encode([result])[0])
        stream.flush()
        header = b""
    stream.write(header)
    stream.flush()
    return encoder.counts
