"""`icdchap train`: notes and labels to an evaluated, installable pipeline."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from . import label_options as lo
from . import options as o
from .package import Install, Name, Version


def train(
    notes: Annotated[list[Path], typer.Argument(help="Files or folders of notes, or one corpus.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The folder for the model, report and wheel. [default: NAME-VERSION]"),
    ] = None,
    labels: lo.Labels = None,
    system: lo.System = None,
    name: Name = "icdchap_custom",
    version: Version = "0.1.0",
    install: Install = False,
    base: Annotated[
        str | None, typer.Option(metavar="NAME", help="The pipeline to start from. [default: the shipped one]")
    ] = None,
    from_scratch: Annotated[bool, typer.Option("--from-scratch", help="Take only the base's config.")] = False,
    chapter: Annotated[list[int] | None, typer.Option(metavar="N", help="Code only this chapter. Repeatable.")] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Passes over the notes. [default: 3 to 20, by size]")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A config to use in place of the base's.")] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of the config. Repeatable."),
    ] = None,
    valid: lo.Valid = 0.1,
    test: lo.Test = 0.1,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the split and of training.")] = 0,
    splits: lo.Splits = None,
    procedures: lo.Procedures = None,
    prefix: lo.Prefix = None,
    label_list: lo.LabelList = None,
    top: lo.Top = None,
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
    """Train a pipeline on your own coded notes, score it, and package it as a wheel.

    \b
    Examples:
      icdchap train coded.xlsx --system icd10cm --name my_coder --install
      icdchap train notes/ --labels codes.csv --system icd9cm --chapter 4 -o blood
      icdchap train corpus/reviewed --base en_my_coder --name my_coder --version 0.2.0
    """
    given = dict(locals())
    from .. import evaluation, training

    overrides = dict(map(_parse_setting, setting or ()))
    options = training.TrainingOptions(base, from_scratch, tuple(chapter or ()), epochs, seed, config, overrides, True)
    trained = training.train(
        notes,
        output or f"{name}-{version}",
        labels or (),
        name=name,
        version=version,
        install=install,
        overwrite=overwrite,
        options=options,
        note_options=o.note_options(given),
        label_options=lo.label_options(given),
        corpus_options=lo.corpus_options(given),
    )
    if trained.figures:
        typer.echo(evaluation.summary(trained.figures))
        typer.echo(f"Report: {trained.model.parent / 'report' / 'report.html'}")
    typer.echo(f"Model: {trained.model}\nWheel: {trained.wheel}")
    typer.echo(f"Use it: icdchap code NOTES --model {trained.name if install else trained.model}")
    lo.exit_for(trained.findings)


def _parse_setting(setting: str) -> tuple[str, Any]:
    name, equals, value = setting.partition("=")
    if not (equals and "." in name):
        raise ValueError(f"--set takes NAME=VALUE, as in training.optimizer.learn_rate=0.001; got {setting!r}")
    try:
        return name, json.loads(value)
    except json.JSONDecodeError:
        return name, value
