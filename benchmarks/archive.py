"""Checks that `icdchap code` can take a whole archive, and prints the figures as JSON.

    ICDCHAP_DATA=FOLDER python benchmarks/archive.py [--notes 50000] [--only scale resume identity speed]

scale     peak memory and time for N notes against a tenth of them
resume    `kill -9` at several points, then resume, against an unbroken run
identity  Python, DataFrame, command line and Spark on the same notes
speed     words a second through each interface beside `nlp.pipe`, and two processes beside one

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
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import Any

COMMAND = [sys.executable, "-m", "spacy_icdchap", "code"]
Figures = dict[str, Any]


def write_notes(path: Path, count: int) -> int:
    """Returns the number of words."""
    lines = (Path(os.environ["ICDCHAP_DATA"]) / "mtsamples/other_notes.jsonl").read_bytes().splitlines()
    chance, words = random.Random(0), 0
    chance.shuffle(lines)
    with path.open("w") as stream:
        for number, line in enumerate(islice(cycle(lines), count)):
            text = re.sub(r"\d{2,}", lambda m: str(chance.randrange(10 ** len(m[0]))), json.loads(line)["text"])
            text += "\nSigned " + " ".join("".join(chance.choices(string.ascii_lowercase, k=8)) for _ in range(20))
            words += len(text.split())
            print(json.dumps({"id": str(number), "text": text}), file=stream)
    return words


def run(*arguments: Any) -> tuple[float, float]:
    """Seconds and peak megabytes of one command."""
    started = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"icdchap code failed: {arguments}")
    return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def scale(folder: Path, count: int) -> Figures:
    figures: Figures = {}
    for name, notes in (("small", count // 10), ("large", count)):
        write_notes(folder / f"{name}.jsonl", notes)
        seconds, peak = run(folder / f"{name}.jsonl", "--output", folder / f"{name}.codes.jsonl")
        figures[name] = {"notes": notes, "seconds": round(seconds, 1), "peak_mb": round(peak)}
    memory, seconds = (figures["large"][name] / figures["small"][name] for name in ("peak_mb", "seconds"))
    return figures | {"memory": round(memory, 2), "time": round(seconds, 2), "met": memory <= 1.2 and seconds <= 11}


def resume(folder: Path, count: int) -> Figures:
    notes, figures = folder / "notes.jsonl", {}
    write_notes(notes, count := max(count // 10, 1_500))
    for suffix, n_process in (("jsonl.gz", 1), ("parquet", 2), ("omop.csv", 1)):
        whole, broken = folder / f"whole.{suffix}", folder / f"broken.{suffix}"
        run(notes, "--output", whole)
        arguments = [notes, "--output", broken, "--resume", "--n-process", n_process]
        kills = [kill_after(arguments, broken, int(count * share)) for share in (0, 0.1, 0.3, 0.5)]
        unfinished = not broken.exists()
        run(*arguments)
        figures[suffix] = {"killed_at": kills, "identical": unfinished and broken.read_bytes() == whole.read_bytes()}
    return figures | {"met": all(figure["identical"] for figure in figures.values())}


def kill_after(arguments: list[Any], output: Path, notes: int) -> int:
    checkpoint, written = Path(f"{output}.partial/checkpoint.json"), -1
    with subprocess.Popen([*COMMAND, *map(str, arguments)]) as process:
        while written < notes and process.poll() is None:
            time.sleep(0.05)
            written = json.loads(checkpoint.read_bytes())["counts"]["notes"] if checkpoint.exists() else -1
        process.kill()
    return written


@contextmanager
def spark_session(cores: int) -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    with SparkSession.builder.master(f"local[{cores}]").config(map=quiet).getOrCreate() as session:
        yield session


def identity(folder: Path, count: int) -> Figures:
    import pandas

    import spacy_icdchap
    from spacy_icdchap.coding import select_codes
    from spacy_icdchap.spark import code_spark

    write_notes(notes := folder / "notes.jsonl", count := count // 100)
    run(notes, "--output", folder / "codes.parquet", "--n-process", 2)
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


def speed(folder: Path, count: int) -> Figures:
    """Start-up is left out of every figure: for the command line and Spark, by first timing one note."""
    import pandas

    import spacy_icdchap
    from spacy_icdchap.spark import code_spark

    words = write_notes(notes := folder / "notes.jsonl", max(count // 10, 2_000))
    write_notes(one := folder / "one.jsonl", 1)
    frame, seconds = pandas.read_json(notes, lines=True, dtype=str), {}

    @contextmanager
    def timed(name: str) -> Iterator[Any]:
        nlp = spacy_icdchap.load()
        nlp(frame["text"][0])
        started = time.perf_counter()
        yield nlp
        seconds[name] = time.perf_counter() - started

    with timed("nlp.pipe") as nlp:
        sum(len(doc._.codes) + len(doc._.chapters) for doc in nlp.pipe(frame["text"]))
    with timed("DataFrame") as nlp:
        spacy_icdchap.code_dataframe(frame, nlp)
    output = ("--output", folder / "codes.jsonl", "--overwrite")
    start_up = min(run(one, *output)[0] for _ in range(3))
    seconds["command line"] = run(notes, *output)[0] - start_up
    seconds["two processes"] = run(notes, *output, "--n-process", 2)[0] - start_up
    with spark_session(1) as spark:
        code_spark(spark.read.json(str(one))).count()
        codes = code_spark(spark.read.json(str(notes)))
        with timed("Spark"):
            codes.count()
    ratios = {name: seconds["nlp.pipe"] / seconds[name] for name in ("DataFrame", "command line", "Spark")}
    gain = seconds["command line"] / seconds["two processes"]
    return {
        "words_a_second": {name: round(words / value) for name, value in seconds.items()},
        "against_nlp_pipe": {name: round(ratio, 2) for name, ratio in ratios.items()},
        "two_processes_against_one": round(gain, 2),
        "met": min(ratios.values()) >= 0.7 and gain >= 1.7,
    }


def main() -> None:
    checks = {check.__name__: check for check in (scale, resume, identity, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notes", type=int, default=50_000, help="the size of the largest run")
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    arguments = parser.parse_args()
    if "ICDCHAP_DATA" not in os.environ:
        parser.error("set ICDCHAP_DATA to the folder that holds mtsamples/other_notes.jsonl")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    met = True
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            figures = checks[name](Path(folder), arguments.notes)
        print(json.dumps({name: figures}), flush=True)
        met &= figures["met"]
    sys.exit(not met)


if __name__ == "__main__":
    main()
