"""Builds a corpus from a source's name."""

from collections.abc import Iterable
from pathlib import Path

from ...icd import get_system
from ..conversion import CorpusOptions, save
from ..corpus import LabelledNote, split_notes
from ..findings import Findings
from ..label_choice import map_note
from .bundled import read_bundled
from .codiesp import read_codiesp
from .mimic import convert_mimic
from .mtsamples import read_samples, read_tuning

NAMES = ("bundled", "tuning", "samples", "codiesp", "mimic3", "mimic4")


def build_corpus(
    name: str,
    output: Path,
    system: str | None = None,
    folder: Path | None = None,
    options: CorpusOptions | None = None,
    *,
    map_codes: bool = False,
    train: str = "train",
    limit: int | None = None,
    procedures: bool = False,
) -> Findings:
    """`system` is ICD-10-CM unless given, but for MIMIC-III, which is ICD-9-CM, and MIMIC-IV, which needs it."""
    options = options or CorpusOptions()
    if name not in NAMES:
        raise ValueError(f"Unknown source {name!r}: use one of {', '.join(NAMES)}, bc5cdr")
    if name != "codiesp" and (train != "train" or limit is not None):
        raise ValueError("--train and --limit are for codiesp only")
    if name == "mimic4" and system is None:
        raise ValueError("MIMIC-IV has admissions in both code systems. Give --system icd10cm or --system icd9cm")
    system = get_system(system or ("icd9cm" if name == "mimic3" else "icd10cm")).name
    if name.startswith("mimic"):
        if folder is None:
            raise FileNotFoundError(f"{name} needs your own copy of MIMIC. Name its folder with --folder")
        return convert_mimic(int(name[-1]), folder, output, system, options, procedures)
    if procedures or options.splits or options.prefixes or options.label_list or options.top:
        raise ValueError("--procedures, --splits, --prefix, --label-list and --top are for mimic3 and mimic4 only")
    if name in ("samples", "codiesp") and system != "icd10cm" and not map_codes:
        raise ValueError(f"{name} is labelled in ICD-10-CM only. Give --map to take each code's first GEM target")
    findings = Findings()
    pairs: Iterable[tuple[str, LabelledNote]]
    if name == "bundled":
        pairs = split_notes(read_bundled(system, folder), options.valid, options.test, options.seed)
    elif name == "codiesp":
        pairs = read_codiesp(findings, folder, train, options.valid, limit, options.seed)
    else:
        pairs = (("test", note) for note in (read_tuning(system, folder) if name == "tuning" else read_samples(folder)))
    return save(((split, map_note(note, system)) for split, note in pairs), output, options.overwrite, findings)
