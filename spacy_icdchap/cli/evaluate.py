"""`icdchap evaluate`: the figures and the report, for any pipeline on any labelled notes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from . import label_options as lo
from . import options as o

if TYPE_CHECKING:
    from ..data.corpus import LabelledNote
    from ..data.findings import Findings

_PREFIX = re.compile(r"[A-Z]|[A-Z]?\d[\dA-Z]{0,2}\.?[\dA-Z]{0,4}|QA\d?|PROC:[\w.]*", re.IGNORECASE)


class EvaluateCommand(TyperCommand):
    """Lets one `--ignore` take several prefixes, which typer's options cannot."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for arg in args:
            follows = spread[-2:-1] == ["--ignore"] or "".join(spread[-1:]).startswith("--ignore=")
            spread += ["--ignore", arg] if follows and _PREFIX.fullmatch(arg) else [arg]
        return super().parse_args(ctx, spread)


def evaluate(
    notes: Annotated[
        list[Path], typer.Argument(help="A corpus (its test split is scored), one split, or files or folders of notes.")
    ],
    model: o.Model = "icd10cm",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for metrics.json and report.html.")
    ] = None,
    labels: lo.Labels = None,
    system: lo.System = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="PREFIX...", help="Leave out the codes that start with these.")
    ] = None,
    label_list: Annotated[Path | None, typer.Option(help="A file of the only codes to score.")] = None,
    trained_on: Annotated[
        Path | None, typer.Option(help="The pipeline's training corpus, for the figures by code frequency.")
    ] = None,
    disable: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Switch off a component, such as coding_rules. Repeatable.")
    ] = None,
    resamples: Annotated[int, typer.Option(min=0, help="Bootstrap resamples; 0 for no intervals.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the bootstrap.")] = 0,
    n_process: o.NProcess = 1,
    if_tested: Annotated[
        bool, typer.Option("--if-tested", help="If the corpus has no test split, say so and end without an error.")
    ] = False,
    overwrite: o.Overwrite = False,
    input_format: o.InputFormat = None,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    id_column: o.IdColumn = None,
    text_column: o.TextColumn = None,
    patient_column: o.PatientColumn = None,
    admission_column: o.AdmissionColumn = None,
    category: o.Category = None,
    row_ids: o.RowIds = False,
    label_sheet: lo.LabelSheet = None,
    label_id_column: lo.LabelIdColumn = None,
    code_column: lo.CodeColumn = None,
    system_column: lo.SystemColumn = None,
    sequence_column: lo.SequenceColumn = None,
    principal_column: lo.PrincipalColumn = None,
    first_is_principal: lo.FirstIsPrincipal = False,
    codes_as_typed: lo.CodesAsTyped = False,
) -> None:
    """Score a pipeline on labelled notes, and write a report.

    Labels in the other code system are matched through the GEMs.

    \b
    Examples:
      icdchap evaluate corpus/mine --model training/mine/model-best --trained-on corpus/mine -o report
      icdchap evaluate coded.xlsx --system icd10cm --ignore Z79 V W X Y -o report
      icdchap evaluate notes/ --labels codes.csv --system icd9cm --model icd9cm --disable coding_rules
    """
    given = dict(locals())
    from tqdm import tqdm

    from .. import evaluation
    from ..data.corpus import is_corpus, list_shards
    from ..data.findings import Findings
    from ..evaluation.report import FILES, check_output
    from ..loading import load

    if if_tested and is_corpus(notes[0]) and not list_shards(notes[0] / "test"):
        typer.echo(f"{notes[0]} has no test split, so there is no report", err=True)
        if overwrite and output is not None:  # An earlier report would pass for this pipeline's.
            for name in FILES:
                (output / name).unlink(missing_ok=True)
        return
    if output is not None:
        check_output(output, overwrite)
    findings = Findings()
    results = evaluation.evaluate(
        load(model),
        tqdm(_read(given, findings), "Coding", leave=False, unit=" notes", delay=2, mininterval=2),
        output,
        disable=disable or (),
        n_process=n_process,
        on_error=findings.errors.append,
        ignore=[prefix for typed in ignore or () for prefix in typed.replace(",", " ").split()],
        only=None if label_list is None else _listed_codes(label_list, given),
        training_notes=None if trained_on is None else _read_split(trained_on, "train"),
        resamples=resamples,
        seed=seed,
    )
    for line in findings.lines()[:-1]:
        typer.echo(line, err=True)
    typer.echo(evaluation.summary(results))
    if output is not None:
        typer.echo(f"Wrote {output / 'report.html'} and {output / 'metrics.json'}", err=True)
    lo.exit_for(findings)


def _read(given: dict[str, Any], findings: Findings) -> Iterator[LabelledNote]:
    from ..data.corpus import holds_shards
    from ..data.labelled import read_labelled

    paths = given["notes"]
    stored = [path for path in paths if holds_shards(path)]
    if not stored:
        yield from read_labelled(paths, given["labels"] or (), o.note_options(given), lo.label_options(given), findings)
        return
    if stored != paths or given["labels"]:
        raise ValueError(f"{stored[0]} is a corpus, which holds its own labels. Give it without other files")
    for path in stored:
        yield from _read_split(path, "test")


def _read_split(path: Path, split: str) -> Iterator[LabelledNote]:
    """That split of a whole corpus; else the split or shard that the path names."""
    from ..data.corpus import is_corpus, list_shards, read_corpus

    if not is_corpus(path):
        return read_corpus(path)
    if not list_shards(path / split):
        raise ValueError(f"The corpus {path} has no {split} split. Name the split to use, as in {path / 'valid'}")
    return read_corpus(path / split)


def _listed_codes(path: Path, given: dict[str, Any]) -> set[str]:
    from ..data.findings import Findings
    from ..data.label_choice import read_label_list

    system, present = "", set[str]()
    for note in _read(given, Findings()):
        system = note.system
        present.update(note.codes)
    return read_label_list(path, system, present)
