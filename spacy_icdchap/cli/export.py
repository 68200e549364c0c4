"""`icdchap export`: a review file's finished notes, as codes or as a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .review import STORE


def export(
    output: Annotated[
        Path,
        typer.Argument(
            help="Its suffix chooses the format: .jsonl, .csv, .parquet, .spacy, .fhir.ndjson or .omop.csv. "
            "With --corpus, a folder."
        ),
    ],
    store: Annotated[Path, typer.Option("--store", help="The review file.")] = STORE,
    corpus: Annotated[bool, typer.Option("--corpus", help="Write a corpus for `icdchap train`.")] = False,
    output_format: Annotated[
        str | None, typer.Option("--output-format", help="The format, where the suffix does not say it.")
    ] = None,
    valid: Annotated[float, typer.Option("--valid", help="The corpus's share of patients that chooses a model.")] = 0.1,
    test: Annotated[float, typer.Option("--test", help="The corpus's share of patients kept for scoring.")] = 0.1,
    overwrite: options.Overwrite = False,
) -> None:
    """Export the notes that coders have finished in the workbench.

    The workbench may keep running meanwhile.

    \b
    Examples:
      icdchap export codes.csv
      icdchap export Condition.ndjson
      icdchap export --corpus reviewed
    """
    from ..review.export import export_codes, export_corpus
    from ..review.store import Store
    from ..review.summary import training_options

    if corpus and output_format:
        raise ValueError("Give either --corpus or --output-format")
    with Store(store) as opened:
        if output.exists() and any(file.exists() and file.samefile(output) for file in opened.files):
            raise ValueError(f"{output} is the review file itself. Choose another name")
        if corpus:
            sizes = export_corpus(opened, output, valid, test, overwrite)
            typer.echo(f"Wrote {output}: {', '.join(f'{size:,} {split}' for split, size in sizes.items())}", err=True)
            with opened.reading() as connection:
                typer.echo(f"Next: icdchap train {output}{training_options(connection, opened.system)}", err=True)
            return
        counts = export_codes(opened, output, output_format, overwrite)
    typer.echo(f"Notes exported: {counts.notes - counts.errors:,}. Wrote {output}", err=True)
    if counts.errors:
        typer.echo(f"The format could not hold {counts.errors:,} more. The manifest says why", err=True)
        raise typer.Exit(options.SOME_NOTES_FAILED)
