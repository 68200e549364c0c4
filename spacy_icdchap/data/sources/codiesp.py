"""CodiEsp (Miranda-Escalada et al. 2020, CC BY 4.0): case reports coded in ICD-10-CM, in English translation."""

import hashlib
import os
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from http.client import HTTPException
from importlib.resources.abc import Traversable
from pathlib import Path
from urllib.request import urlopen

from ...icd import get_system
from ..corpus import LabelledNote, draw
from ..findings import Findings
from .alignment import Alignment
from .folders import VARIABLE

URL = "https://zenodo.org/records/3837305/files/codiesp.zip?download=1"
SHA256 = "52b290233906a2eb589ac7b1d9429adeac88f6a9cae8b0d3c180504afbe61688"
DOWNLOAD = Path("assets/downloads/codiesp.zip")
TRAIN_CHOICES = ("train", "train+dev")
_ROOT = "final_dataset_v4_to_publish"


def read_codiesp(
    findings: Findings,
    folder: Path | None = None,
    train: str = "train",
    valid: float = 0.1,
    limit: int | None = None,
    seed: int = 0,
) -> Iterator[tuple[str, LabelledNote]]:
    """`limit` keeps the first training notes of a seeded order. The valid notes are a share of those kept."""
    if train not in TRAIN_CHOICES:
        raise ValueError(f"--train must be {' or '.join(TRAIN_CHOICES)}; got {train!r}")
    if not 0 <= valid < 1:
        raise ValueError(f"--valid must be at least 0 and under 1; got {valid}")
    root = _find_root(folder)
    notes = [note for part in train.split("+") for note in _read_part(root, part)]
    notes.sort(key=lambda note: draw(note.id, seed))
    for at, note in enumerate(notes[:limit]):
        # Spread evenly, so that a smaller limit gives a subset of each split.
        yield "valid" if int((at + 1) * valid) > int(at * valid) else "train", note
    held_out = "dev" if train == "train" else "test"
    if held_out == "test" and not (root / "test" / "testD.tsv").is_file():
        findings.remark("Parts that this copy of CodiEsp lacks, so the corpus has no test split", "test")
    else:
        yield from (("test", note) for note in _read_part(root, held_out))


def _find_root(folder: Path | None) -> Traversable:
    if folder is None and os.environ.get(VARIABLE) and Path(os.environ[VARIABLE], "codiesp").exists():
        folder = Path(os.environ[VARIABLE], "codiesp")
    place = folder or download(URL, DOWNLOAD, SHA256)
    top: Traversable = zipfile.Path(place) if zipfile.is_zipfile(place) else place
    for root in (top / _ROOT, top):
        if (root / "train" / "trainD.tsv").is_file():
            return root
    raise FileNotFoundError(f"{place} does not hold CodiEsp: found no train/trainD.tsv in it or under {_ROOT}")


def download(url: str, path: Path, sha256: str) -> Path:
    """The file gets its name only once its checksum is right, and is checked again at each use."""
    if path.is_file() and _checksum(path) == sha256:
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    mend = f"Fetch it yourself and give --folder, or set {VARIABLE}"
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        try:
            with urlopen(url, timeout=60) as response, draft.open("wb") as stream:
                shutil.copyfileobj(response, stream)
        except (OSError, HTTPException) as error:
            raise OSError(f"Could not download {url} ({error}). {mend}") from None
        if (found := _checksum(draft)) != sha256:
            raise ValueError(f"{url} has SHA-256 {found}, not {sha256}, so it was not kept. {mend}")
        draft.replace(path)
    return path


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _read_part(root: Traversable, part: str) -> Iterator[LabelledNote]:
    system, folder = get_system("icd10cm"), root / part
    codes, spans = defaultdict(list), defaultdict(list)
    for case, code in _rows(folder / f"{part}D.tsv"):
        codes[case].append(system.normalise(code))
    for case, kind, code, phrase, offsets in _rows(folder / f"{part}X.tsv"):
        if kind == "DIAGNOSTICO":
            start, end = offsets.split(";")[0].split()
            spans[case].append((code.upper(), phrase, int(start), int(end)))
    for case in sorted(codes):
        spanish, text = (_text(folder / name / f"{case}.txt") for name in ("text_files", "text_files_en"))
        alignment = Alignment(spanish, text)
        evidence = defaultdict(set)
        for code, phrase, first, last in spans[case]:
            if code in codes[case] and (line := alignment.english_line(first, last)):
                evidence[code].add(alignment.english_words(line, phrase))
        yield LabelledNote(
            case, text, case, system.name, codes[case], None, {c: sorted(s) for c, s in evidence.items()}
        )


def _text(file: Traversable) -> str:
    if not file.is_file():
        raise FileNotFoundError(f"{file} is missing from CodiEsp. Fetch the archive again")
    return file.read_bytes().decode()


def _rows(file: Traversable) -> list[list[str]]:
    return [line.strip().split("\t") for line in _text(file).split("\n") if line.strip()]
