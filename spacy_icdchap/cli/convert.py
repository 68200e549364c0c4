"""`icdchap convert`: notes and labels to a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from . import label_options as lo
from . import options as o


def convert(
    notes: Annotated[list[Path], typer.Argument(help="Files or folders of notes.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder of the corpus.")],
    labels: lo.Labels = None,
    system: lo.System = None,
    valid: lo.Valid = 0.1,
    test: lo.Test = 0.1,
    seed: lo.Seed = 0,
    splits: lo.Splits = None,
    procedures: lo.Procedures = None,
    prefix: lo.Prefix = None,
    label_list: lo.LabelList = None,
    top: lo.Top = None,
    findings: Annotated[Path | None, typer.Option(help="Also write all that was found to this JSON file.")] = None,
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
    """Convert notes and labels to a spaCy corpus, split by patient.

    \b
    Examples:
      icdchap convert coded.xlsx --system icd10cm -o corpus/mine
      icdchap convert notes/ --labels codes.csv --system icd10cm -o corpus/mine
      icdchap convert NOTEEVENTS.csv.gz --labels DIAGNOSES_ICD.csv.gz --system icd9cm \\
          --procedures PROCEDURES_ICD.csv.gz --splits mimiciii_50_splits.feather --top 50 -o corpus/top50
    """
    given = dict(locals())
    from ..data import conversion

    if findings is not None and findings.exists() and not overwrite:
        raise FileExistsError(f"{findings} exists. Choose another file, or give --overwrite")
    options = o.note_options(given), lo.label_options(given), lo.corpus_options(given)
    found = conversion.convert(notes, output, labels or (), *options)
    lo.show_findings(found)
    if findings is not None:
        found.to_disk(findings)
    lo.exit_for(found)
