"""`icdchap corpus`: a named source to a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from . import label_options as lo
from . import options as o


def corpus(
    name: Annotated[str, typer.Argument(help="bundled, tuning, samples, codiesp, mimic3, mimic4 or bc5cdr.")],
    output: Annotated[Path, typer.Argument(help="The folder of the corpus.")],
    system: Annotated[str | None, typer.Option("--system", "-s", help="icd10cm or icd9cm.")] = None,
    folder: Annotated[str, typer.Option(metavar="PATH", help="Where the source's files are.")] = "",
    valid: lo.Valid = 0.1,
    test: lo.Test = 0.1,
    seed: lo.Seed = 0,
    map_codes: Annotated[bool, typer.Option("--map", help="Map ICD-10-CM labels to ICD-9-CM by the GEMs.")] = False,
    train: Annotated[str, typer.Option(help="CodiEsp: the parts to train on, train or train+dev.")] = "train",
    limit: Annotated[int | None, typer.Option(min=1, help="CodiEsp: keep only N notes for train and valid.")] = None,
    with_procedures: Annotated[bool, typer.Option("--procedures", help="MIMIC: add 'proc:' labels.")] = False,
    splits: lo.Splits = None,
    prefix: lo.Prefix = None,
    label_list: lo.LabelList = None,
    top: lo.Top = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Build a corpus from a named source, such as MIMIC or CodiEsp.

    \b
    Examples:
      icdchap corpus mimic3 corpus/mimic3 --folder /data/mimic-iii
      icdchap corpus mimic4 corpus/mimic4 --folder /data/mimic-iv --system icd10cm --top 50
      icdchap corpus codiesp corpus/codiesp --train train+dev
    """
    given = dict(locals())
    from ..data.sources.bc5cdr import convert_bc5cdr
    from ..data.sources.named import build_corpus

    source = Path(folder) if folder else None
    if name == "bc5cdr":
        counts = convert_bc5cdr(output, source, overwrite)
        typer.echo("Abstracts: " + ", ".join(f"{count} {split}" for split, count in counts.items()), err=True)
        return
    options = lo.corpus_options(given)
    findings = build_corpus(
        name, output, system, source, options, map_codes=map_codes, train=train, limit=limit, procedures=with_procedures
    )
    lo.show_findings(findings)
    lo.exit_for(findings)
