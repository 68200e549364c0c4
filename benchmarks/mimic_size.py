"""Time and peak memory of conversion, and of one training epoch, on generated files of MIMIC-III's size.

Run `python benchmarks/mimic_size.py`. `--scale 0.02` is a quick run. `--folder` keeps the files, the corpus and the
model, and a later run there reuses the files. `--step` runs only the steps named. The full size takes 3 GB of disk.
The training figure includes `initialize` and the checkpoints' evaluation. Nothing is printed until the end.

The notes are sentences of the bundled notes, descriptions of their codes, and numbers, in random order. They have
MIMIC-III's size and layout, not its language, so scores on them mean nothing.
"""

import argparse
import csv
import gzip
import json
import random
import re
import sys
import tempfile
from itertools import accumulate
from pathlib import Path

from processes import ICDCHAP, run

from spacy_icdchap.icd import get_system

ROWS, SUMMARIES, WORDS, DIAGNOSES, PROCEDURES = 2_000_000, 52_726, 1_500, 6_900, 2_000
OTHER_WORDS = 250
STEPS = ("convert", "train")
NOTE_HEADER = "ROW_ID SUBJECT_ID HADM_ID CHARTDATE CHARTTIME STORETIME CATEGORY DESCRIPTION CGID ISERROR TEXT"
HEADINGS = ("History of Present Illness", "Past Medical History", "Physical Exam", "Brief Hospital Course")
TRAIN = """
import sys
from spacy_icdchap.training import TrainingOptions, fit
fit(*sys.argv[1:], TrainingOptions(epochs=1), overwrite=True)
"""


def prose(rng: random.Random, sentences: list[str], words: int) -> str:
    lines = []
    while words > 0:
        numbers = (
            f"[**{rng.randint(2100, 2199)}-{rng.randint(1, 12)}-{rng.randint(1, 28)}**] WBC-{rng.random() * 30:.1f}"
        )
        lines.append(f"{rng.choice(sentences)} {numbers}" if rng.random() < 0.2 else rng.choice(sentences))
        words -= lines[-1].count(" ") + 1
    return "\n".join(lines)


def draw_codes(rng: random.Random, codes: list[str], notes: int, each: int) -> list[list[str]]:
    """Every code is used, and their frequencies fall off as real ones do."""
    weights = list(accumulate(1 / rank for rank in range(3, len(codes) + 3)))
    drawn = (rng.choices(codes, cum_weights=weights, k=each) + codes[note::notes] for note in range(notes))
    return [list(dict.fromkeys(note)) for note in drawn]


def generate(folder: Path, scale: float) -> None:
    rng, system, count = random.Random(0), get_system("icd9cm"), round(SUMMARIES * scale)
    files = sorted((Path(__file__).parents[1] / "assets/notes").glob("*.jsonl"))
    texts = [json.loads(line)["text"] for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    sentences = [" ".join(found.split()) for text in texts for found in re.findall(r"[A-Z][^.:]{20,}\.(?=\s)", text)]
    diagnoses = draw_codes(rng, rng.sample(system.billable_under(""), DIAGNOSES), count, 12)
    procedures = draw_codes(rng, [f"{number:04}" for number in rng.sample(range(10_000), PROCEDURES)], count, 4)
    ids = [(note * 78 // 100, 100_000 + note) for note in range(count)]
    for name, labels in ("DIAGNOSES_ICD", diagnoses), ("PROCEDURES_ICD", procedures):
        with gzip.open(folder / f"{name}.csv.gz", "wt", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["SUBJECT_ID", "HADM_ID", "SEQ_NUM", "ICD9_CODE"])
            for pair, codes in zip(ids, labels, strict=True):
                writer.writerows([*pair, place, code.replace(".", "")] for place, code in enumerate(codes, 1))
    others = [prose(rng, sentences, OTHER_WORDS) for _ in range(1000)]
    draft = folder / "NOTEEVENTS.partial"
    with gzip.open(draft, "wt", compresslevel=1, encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(NOTE_HEADER.split())
        for row in range(round(ROWS * scale)):
            if row < count:
                listed = "\n".join(system.description(code) for code in diagnoses[row] if rng.random() < 0.7)
                words = (WORDS - len(listed.split())) // len(HEADINGS) - 10
                sections = [f"{heading}:\n{prose(rng, sentences, words)}" for heading in HEADINGS]
                kind, text = (
                    ("Discharge summary", "Report"),
                    "\n\n".join([*sections, f"Discharge Diagnosis:\n{listed}"]),
                )
            elif row < count * 1.1:
                kind, text = ("Discharge summary", "Addendum"), prose(rng, sentences, 50)
            else:
                kind, text = ("Nursing", "Report"), rng.choice(others)
            writer.writerow([row + 1, *ids[row % count], "2150-01-01", "", "", *kind, "", "", text])
    draft.rename(folder / "NOTEEVENTS.csv.gz")


def run_step(*command: object) -> dict[str, float]:
    step = run(*command)
    return {"seconds": round(step.seconds), "cpu_seconds": round(step.cpu_seconds), "peak_mb": round(step.peak_mb)}


def measure(folder: Path, scale: float, steps: tuple[str, ...] = STEPS) -> dict[str, dict[str, float]]:
    folder.mkdir(parents=True, exist_ok=True)
    stamp, corpus, figures = folder / "scale.txt", folder / "corpus", {}
    if stamp.exists() and float(stamp.read_text()) != scale:
        sys.exit(f"{folder} holds files of scale {stamp.read_text()}. Give that --scale, or another folder")
    stamp.write_text(str(scale))
    if "convert" in steps or not corpus.exists():
        if not (folder / "NOTEEVENTS.csv.gz").exists():
            generate(folder, scale)
        command = ("corpus", "mimic3", corpus, "--folder", folder, "--procedures", "--overwrite")
        figures["convert"] = run_step(*ICDCHAP, *command, "--valid", "0.03", "--test", "0.06")
    if "train" in steps:
        figures["train"] = run_step(sys.executable, "-c", TRAIN, corpus, folder / "training")
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--step", choices=STEPS, action="append")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(given.folder or Path(scratch), given.scale, tuple(given.step or STEPS)), indent=1))
