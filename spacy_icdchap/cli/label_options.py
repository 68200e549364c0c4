"""Options of the commands that read labelled notes or write corpora."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import SOME_NOTES_FAILED, pick

if TYPE_CHECKING:
    from ..data.conversion import CorpusOptions
    from ..data.findings import Findings
    from ..data.labels import LabelOptions

Labels = Annotated[
    list[Path] | None,
    typer.Option("--labels", "-l", metavar="FILE", help="The table of codes, if the notes' own has none. Repeatable."),
]
System = Annotated[str | None, typer.Option("--system", "-s", help="icd10cm or icd9cm. Needed unless a column says.")]
LabelIdColumn = Annotated[str | None, typer.Option("--label-id-column", help="The labels' column of note ids.")]
LabelSheet = Annotated[str | None, typer.Option("--label-sheet", help="The Excel sheet of the labels.")]
CodeColumn = Annotated[
    list[str] | None, typer.Option("--code-column", metavar="NAME", help="A column of codes. Repeatable.")
]
SystemColumn = Annotated[str | None, typer.Option("--system-column", help="The column that names the code system.")]
SequenceColumn = Annotated[
    str | None, typer.Option("--sequence-column", help="The column in which 1 marks the principal diagnosis.")
]
PrincipalColumn = Annotated[
    str | None, typer.Option("--principal-column", help="The column that flags, or holds, the principal diagnosis.")
]
FirstIsPrincipal = Annotated[
    bool, typer.Option("--first-is-principal", help="Take each note's first code as its principal diagnosis.")
]
CodesAsTyped = Annotated[
    bool, typer.Option("--codes-as-typed", help="Accept ICD-9-CM codes that look as if they had lost zeros.")
]
Valid = Annotated[float, typer.Option("--valid", help="The share of patients that chooses the best model.")]
Test = Annotated[float, typer.Option("--test", help="The share of patients kept for the report; 0 for none.")]
Seed = Annotated[int, typer.Option("--seed", help="The seed of the split.")]
Splits = Annotated[
    list[Path] | None,
    typer.Option("--splits", metavar="FILE", help="A CAML or Edin split file, in place of the shares. Repeatable."),
]
Procedures = Annotated[
    list[Path] | None,
    typer.Option("--procedures", metavar="FILE", help="A table of procedures, to add as 'proc:' labels."),
]
Prefix = Annotated[
    list[str] | None,
    typer.Option("--prefix", metavar="PREFIX", help="Label one-vs-rest by this code prefix. Repeatable."),
]
LabelList = Annotated[Path | None, typer.Option("--label-list", help="A file of the labels to keep.")]
Top = Annotated[int | None, typer.Option("--top", min=1, help="Keep the N commonest labels of the training notes.")]


def label_options(given: dict[str, Any]) -> LabelOptions:
    from ..data.labels import LabelOptions

    names = ("encoding", "system", "system_column", "sequence_column", "principal_column")
    return LabelOptions(
        sheet=given["label_sheet"],
        id_column=given["label_id_column"],
        code_columns=tuple(given["code_column"] or ()),
        **pick(given, (*names, "first_is_principal", "codes_as_typed")),
    )


def corpus_options(given: dict[str, Any]) -> CorpusOptions:
    from ..data.conversion import CorpusOptions

    names = ("valid", "test", "seed", "splits", "procedures", "label_list", "top", "overwrite")
    return CorpusOptions(prefixes=given["prefix"] or (), progress=True, **pick(given, names))


def show_findings(findings: Findings) -> None:
    typer.echo("\n".join(findings.lines()), err=True)


def exit_for(findings: Findings) -> None:
    if findings.errors:
        raise typer.Exit(SOME_NOTES_FAILED)
