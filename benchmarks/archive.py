"""Checks that `icdchap code` can take a whole archive, and prints the figures as JSON.

    ICDCHAP_DATA=FOLDER python benchmarks/archive.py [--notes 50000] [--only scale resume identity]

scale     peak memory and time for N notes against a tenth of them
resume    `kill -9` at several points, then resume, against an unbroken run
identity  Python, DataFrame, command line and Spark on the same notes

Notes are those of mtsamples/other_notes.jsonl, over and over. Each copy gets new numbers and twenty new words, as
new notes would bring, so that no cache can hold it and a growing vocabulary shows. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import random
import re
import string
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from mtsamples import sample_texts, write_texts
from processes import ICDCHAP, ONE_THREAD, run, spark_session

CODE = (*ICDCHAP, "code")
Figures = dict[str, Any]


def write_notes(path: Path, count: int) -> None:
    texts, chance = sample_texts(), random.Random(0)
    chance.shuffle(texts)

    def renew(text: str) -> str:
        text = re.sub(r"\d{2,}", lambda m: str(chance.randrange(10 ** len(m[0]))), text)
        return text + "\nSigned " + " ".join("".join(chance.choices(string.ascii_lowercase, k=8)) for _ in range(20))

    write_texts(path, map(renew, islice(cycle(texts), count)))


def scale(folder: Path, count: int) -> Figures:
    figures: Figures = {}
    for name, notes in (("small", count // 10), ("large", count)):
        write_notes(folder / f"{name}.jsonl", notes)
        seconds, _, peak, _ = run(*CODE, folder / f"{name}.jsonl", "--output", folder / f"{name}.codes.jsonl")
        figures[name] = {"notes": notes, "seconds": round(seconds, 1), "peak_mb": round(peak)}
    memory, seconds = (figures["large"][name] / figures["small"][name] for name in ("peak_mb", "seconds"))
    return figures | {"memory": round(memory, 2), "time": round(seconds, 2), "met": memory <= 1.2 and seconds <= 11}


def resume(folder: Path, count: int) -> Figures:
    notes, figures = folder / "notes.jsonl", {}
    write_notes(notes, count := max(count // 10, 1_500))
    for suffix, n_process in (("jsonl.gz", 1), ("parquet", 2), ("omop.csv", 1)):
        whole, broken = folder / f"whole.{suffix}", folder / f"broken.{suffix}"
        run(*CODE, notes, "--output", whole)
        arguments = [notes, "--output", broken, "--resume", "--n-process", n_process]
        kills = [kill_after(arguments, broken, int(count * share)) for share in (0, 0.1, 0.3, 0.5)]
        unfinished = not broken.exists()
        run(*CODE, *arguments)
        figures[suffix] = {"killed_at": kills, "identical": unfinished and broken.read_bytes() == whole.read_bytes()}
    return figures | {"met": all(figure["identical"] for figure in figures.values())}


def kill_after(arguments: list[Any], output: Path, notes: int) -> int:
    checkpoint, written = Path(f"{output}.partial/checkpoint.json"), -1
    with subprocess.Popen([*CODE, *map(str, arguments)]) as process:
        while written < notes and process.poll() is None:
            time.sleep(0.05)
            written = json.loads(checkpoint.read_bytes())["counts"]["notes"] if checkpoint.exists() else -1
        process.kill()
    return written


def identity(folder: Path, count: int) -> Figures:
    import pandas

    import spacy_icdchap
    from spacy_icdchap.coding import select_codes
    from spacy_icdchap.spark import code_spark

    write_notes(notes := folder / "notes.jsonl", count := count // 100)
    run(*CODE, notes, "--output", folder / "codes.parquet", "--n-process", 2)
    frame, nlp = pandas.read_json(notes, lines=True, dtype=str), spacy_icdchap.load()
    direct = [{"id": note.id, **entry} for note in frame.itertuples() for entry in select_codes(nlp(note.text)._.codes)]
    tables = [
        pandas.DataFrame(direct),
        spacy_icdchap.code_dataframe(frame),
        pandas.read_parquet(folder / "codes.parquet"),
    ]
    with spark_session(2) as spark:
        tables.append(code_spark(spark.read.json(str(notes)).repartition(4)).toPandas())
    columns = ["id", "code", "score", "assigned", "principal"]
    first, *others = (sorted(table.loc[table["code"] != "", columns].to_numpy().tolist()) for table in tables)
    return {"notes": count, "codes": len(first), "met": all(other == first for other in others)}


def main() -> None:
    checks = {check.__name__: check for check in (scale, resume, identity)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notes", type=int, default=50_000, help="the size of the largest run")
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    arguments = parser.parse_args()
    os.environ.update(ONE_THREAD)
    met = True
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            figures = checks[name](Path(folder), arguments.notes)
        print(json.dumps({name: figures}), flush=True)
        met &= figures["met"]
    sys.exit(not met)


if __name__ == "__main__":
    main()
