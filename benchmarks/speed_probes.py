"""The measurements of speed.py, which runs each in a process of its own: NAME WARM_UP NOTES OPTIONS_AS_JSON.

A probe codes the warm-up notes, times the others once, and returns its figures. Heavy packages are imported by the
probe that needs them, as they would be in a user's program.
"""

import gc
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtsamples import count_words, read_texts, write_texts
from processes import ICDCHAP, run, spark_session

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

BASELINE = "textcat_multilabel"
LABELS = 50
BATCH_SIZES = (1, 2, 4, 8, 16, 32, 64)
HTTP_BATCH = 100
# The JVM compiles its own code during its first jobs, which is start-up.
SPARK_WARM_UP_JOBS = 5

Texts = list[str]
Figures = dict[str, float]


def load(model: str) -> tuple[Language, Callable[[Doc], object]]:
    """The pipeline, and how its results are read. The baseline is untrained, which does not change its work."""
    import spacy

    if model != BASELINE:
        import spacy_icdchap

        return spacy_icdchap.load(model), lambda doc: (doc._.codes, doc._.chapters, doc.cats)
    nlp = spacy.blank("en")
    textcat: Any = nlp.add_pipe(BASELINE)
    for label in range(LABELS):
        textcat.add_label(str(label))
    nlp.initialize()
    return nlp, lambda doc: doc.cats


def rates(texts: Texts, seconds: float, cpu_seconds: float) -> Figures:
    """Per core, neither waiting nor work on a second core is free."""
    words = count_words(*texts)
    return {
        "rate": words / seconds,
        "core_rate": words / max(seconds, cpu_seconds),
        "microseconds": 1e6 * seconds / words,
    }


def timed(texts: Texts, work: Callable[[], object], cpu_clock: Callable[[], float] = time.process_time) -> Figures:
    gc.collect()  # What loading left behind would otherwise be swept in the middle of a short run.
    cpu_started, started = cpu_clock(), time.perf_counter()
    work()
    return rates(texts, time.perf_counter() - started, cpu_clock() - cpu_started)


def children_cpu_seconds() -> float:
    import psutil

    return sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))


def batch_sizes(warm_up: Texts, texts: Texts) -> Figures:
    """The baseline's rate at each batch size. Its tokenizer, which has the cache, ignores the size and is left out."""
    nlp, _ = load(BASELINE)
    nlp(warm_up[0])
    textcat: Any = nlp.get_pipe(BASELINE)
    docs = list(map(nlp.make_doc, texts := texts[: max(BATCH_SIZES)]))

    def rate(size: int) -> float:
        return timed(texts, lambda: list(textcat.pipe(docs, batch_size=size)))["rate"]

    return {str(size): rate(size) for size in BATCH_SIZES if size <= len(docs)}


def pipe(
    warm_up: Texts, texts: Texts, model: str = "icd10cm", batch_size: int | None = None, n_process: int = 1
) -> Figures:
    nlp, read = load(model)

    def code(texts: Texts, n_process: int) -> None:
        for doc in nlp.pipe(texts, batch_size=batch_size, n_process=n_process):
            read(doc)

    code(warm_up, 1)
    return timed(texts, lambda: code(texts, n_process))


def one_note(warm_up: Texts, texts: Texts, model: str = "icd10cm") -> Figures:
    nlp, read = load(model)

    def milliseconds(text: str) -> float:
        started = time.perf_counter()
        read(nlp(text))
        return 1000 * (time.perf_counter() - started)

    times = [milliseconds(text) for text in warm_up + texts][len(warm_up) :]
    return {"median": statistics.median(times), "p99": statistics.quantiles(times, n=100, method="inclusive")[-1]}


def dataframe(warm_up: Texts, texts: Texts) -> Figures:
    import pandas

    import spacy_icdchap

    nlp, frame = spacy_icdchap.load(), pandas.DataFrame({"text": texts})
    spacy_icdchap.code_dataframe(pandas.DataFrame({"text": warm_up}), nlp)
    return timed(texts, lambda: spacy_icdchap.code_dataframe(frame, nlp))


def command_line(warm_up: Texts, texts: Texts, n_process: int = 1) -> Figures:
    """A run on the warm-up notes and then the others, less a run on the warm-up notes alone."""
    with tempfile.TemporaryDirectory() as folder:
        options = ("--output", Path(folder, "codes.jsonl"), "--overwrite", "--n-process", n_process)
        start, whole = (
            run(*ICDCHAP, "code", write_texts(Path(folder, "notes.jsonl"), notes), *options)
            for notes in (warm_up, warm_up + texts)
        )
    return rates(texts, whole.seconds - start.seconds, whole.cpu_seconds - start.cpu_seconds)


def http(warm_up: Texts, texts: Texts) -> Figures:
    """One client, which waits for each answer and parses them when the clock has stopped."""
    from servers import Client, running

    answers: list[bytes] = []
    with running("serve") as server, closing(Client(server)) as client:

        def code(texts: Texts) -> None:
            for start in range(0, len(texts), HTTP_BATCH):
                notes = [{"text": text} for text in texts[start : start + HTTP_BATCH]]
                answers.append(client.ask("/code/batch", {"notes": notes}).read())

        code(warm_up)
        figures = timed(texts, lambda: code(texts), children_cpu_seconds)
    coded = sum("error" not in record for answer in answers for record in json.loads(answer)["records"])
    assert coded == len(warm_up) + len(texts), "The server left notes uncoded"
    return figures


def spark(warm_up: Texts, texts: Texts) -> Figures:
    """JSON Lines in and out, as on the command line. The Python worker of the warm-up jobs is kept for the last."""
    from spacy_icdchap.spark import code_spark

    with tempfile.TemporaryDirectory() as folder, spark_session(1) as session:
        output = str(Path(folder, "codes"))

        def job(name: str, texts: Texts) -> Callable[[], None]:
            notes = session.read.json(str(write_texts(Path(folder, name), texts)), "id string, text string")
            return lambda: code_spark(notes).write.json(output, mode="overwrite")

        for number in range(SPARK_WARM_UP_JOBS):
            job(f"warm-up-{number}.jsonl", warm_up[number::SPARK_WARM_UP_JOBS])()
        figures = timed(texts, job("notes.jsonl", texts), children_cpu_seconds)
        coded = session.read.json(output, "id string, error string").where("error is null").distinct().count()
    assert coded == len(texts), "Spark left notes uncoded"
    return figures


if __name__ == "__main__":
    name, warm_up_file, notes_file, options = sys.argv[1:]
    given = read_texts(Path(warm_up_file)), read_texts(Path(notes_file))
    print(json.dumps(globals()[name](*given, **json.loads(options))))
