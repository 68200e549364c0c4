"""Times the workbench on a large review file, and puts both servers under load.

    python benchmarks/review_load.py [--notes 50000] [--clients 16] [--seconds 60] [--only latency load]

The file is filled by repeating a few hundred bundled notes, so each word is in far more notes than it would be in
real ones. Exits with 1 if a server failed or lost anything. Needs the review and dev extras.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

from mtsamples import read_texts
from servers import Client, Server, running

from spacy_icdchap.coding import code_notes
from spacy_icdchap.data.note import Note, batch_notes
from spacy_icdchap.review.actions import Finish
from spacy_icdchap.review.importing import Importer, suggestion_of
from spacy_icdchap.review.store import Store

DISTINCT_NOTES = 300
MALFORMED = [b"", b"{", b"\xff\xfe", b"[" * 20_000, b'{"who": [], "text": 1, "notes": 2}', b'{"who": "\\ud800"}']
OVERSIZED = b" " * 11_000_000
QUEUES = {
    "queue": {"status": "open"},
    "queue, chapter and band": {"status": "open", "chapter": 21, "band": "review"},
    "queue, code": {"code": "I10"},
    "search, id": {"search": "note-4321"},
    "search, rare word": {"search": "thalassemia"},
    "search, two words": {"search": "heart failure"},
    "search, commonest word": {"search": "the"},
    "search, common phrase": {"search": '"the patient was"'},
    "search, unfinished word": {"search": "disch"},
}


def fill(path: Path, importer: Importer, texts: list[str], size: int) -> None:
    """A tenth of the notes are finished."""
    results = code_notes(importer.nlp, (Note("", text) for text in texts), with_docs=True)
    suggestions = list(map(suggestion_of, results))
    with Store(path, create=True) as store:
        pipeline = store.register(importer.pipeline)
        for numbers in batch_notes(range(size), 2000, 1):
            notes = ((Note(f"note-{n}", texts[n % len(texts)], f"p{n // 2}"), n % len(texts)) for n in numbers)
            store.add(((note, suggestions[at]) for note, at in notes), pipeline)
        for key in range(1, size, 10):
            store.decide(key, 1, "Ann", Finish(overrule=True))
    words = statistics.mean(len(text.split()) for text in texts)
    print(f"{size:,} notes of {words:.0f} words; the file has {path.stat().st_size / 1e6:,.0f} MB")


def latency(server: Server, size: int) -> None:
    rng = random.Random(0)
    keys = iter(rng.sample([key for key in range(1, size) if key % 10 != 1], 100))
    who = {"who": "Ann"}
    requests: dict[str, Callable[[], tuple[str, Any]]] = {
        name: lambda filters=filters: ("/api/queue", who | {"filters": filters})  # type: ignore[misc]
        for name, filters in QUEUES.items()
    }
    requests |= {
        "note": lambda: (f"/api/notes/{next(keys)}", who),
        "next note": lambda: (f"/api/notes/{next(keys)}/next", who | {"filters": QUEUES["queue"]}),
        "decision": lambda: (f"/api/notes/{next(keys)}/decisions", who | {"revision": 1, "action": {"kind": "hold"}}),
        "code search": lambda: ("/api/notes/1/choices", {"query": rng.choice(["anemia", "heart fail", "E11", "ckd"])}),
        "summary": lambda: ("/api/summary", None),
    }
    print(f"{'Request':26}{'median ms':>10}{'slowest ms':>12}{'matches':>9}")
    with closing(Client(server)) as client:
        for name, request in requests.items():
            times = []
            for _ in range(20):
                started = time.perf_counter()
                status, answer = client.call(*request())
                times.append(1000 * (time.perf_counter() - started))
                assert status == 200, answer
            matches = f"{answer['total']:,}" if name in QUEUES else ""
            print(f"{name:26}{statistics.median(times):10.0f}{max(times):12.0f}{matches:>9}")


def load(server: Server, path: str, work: Callable[[Client, random.Random], None], options: Any) -> int:
    """Runs `work` from many clients, with bad requests to `path` in between. Returns the number of server errors."""
    deadline = time.monotonic() + options.seconds

    def run(seed: int) -> Counter[int]:
        rng = random.Random(seed)
        with closing(Client(server)) as client:
            while time.monotonic() < deadline:
                work(client, rng)
                if (luck := rng.random()) < 0.2:
                    assert client.call(path, rng.choice(MALFORMED))[0] in (400, 422)
                elif luck < 0.25:
                    assert client.call(path, OVERSIZED)[0] == 413
                elif luck < 0.3:
                    assert client.call(path, {}, token="wrong")[0] == 401
            return client.statuses

    memory = []
    with ThreadPoolExecutor(options.clients) as pool:
        futures = [pool.submit(run, seed) for seed in range(options.clients)]
        for _ in range(6):
            wait(futures, options.seconds / 6)
            memory.append(f"{server.process.memory_info().rss / 1e6:.0f}")
        statuses = sum((future.result() for future in futures), Counter[int]())
    print(f"  {statuses.total():,} requests; statuses {dict(sorted(statuses.items()))}")
    print(f"  memory in MB, at each sixth of the time: {', '.join(memory)}")
    return sum(count for status, count in statuses.items() if status >= 500)


def load_workbench(server: Server, path: Path, options: Any) -> int:
    saved: list[tuple[int, int, str]] = []

    def work(client: Client, rng: random.Random) -> None:
        who = {"who": f"coder-{id(client)}"}
        if rng.random() < 0.2:
            client.call("/api/queue", who | {"filters": rng.choice(list(QUEUES.values()))})
        # Half the time all crowd on to five notes, so that they collide.
        key = rng.randint(1, rng.choice([5, options.notes]))
        note = client.call(f"/api/notes/{key}", who)[1]
        action = rng.choice([{"kind": "accept", "code": "I10"}, {"kind": "finish", "overrule": True}, {"kind": "undo"}])
        status, note = client.call(
            f"/api/notes/{key}/decisions", who | {"revision": note["revision"], "action": action}
        )
        if status == 200:
            saved.append((key, len(note["history"]) - 1, who["who"]))

    print(f"Workbench, {options.clients} clients for {options.seconds} s")
    failures = load(server, "/api/queue", work, options)
    server.process.kill()
    with Store(path) as store:
        histories = {key: store.get(key).history for key in {key for key, _, _ in saved}}
    stored = {(key, at, decision.who) for key, history in histories.items() for at, decision in enumerate(history)}
    lost = len(saved) - len(stored.intersection(saved))
    print(f"  {len(saved):,} decisions answered as saved; missing after kill -9: {lost}")
    return failures + lost


def load_api(server: Server, texts: list[str], options: Any) -> int:
    answered: list[bool] = []

    def work(client: Client, rng: random.Random) -> None:
        # New words in every note, as names and numbers are in real ones.
        ids = [f"{rng.getrandbits(64):x}" for _ in range(rng.choice([1, 1, 10]))]
        notes = [{"id": note_id, "text": f"Record {note_id}\n{rng.choice(texts)}"} for note_id in ids]
        records = client.call("/code/batch", {"notes": notes})[1].get("records", [])
        answered.extend([[record["id"] for record in records if "error" not in record] == ids] * len(ids))

    print(f"API, {options.clients} clients for {options.seconds} s")
    failures = load(server, "/code/batch", work, options)
    print(f"  {len(answered):,} notes sent; without their record: {answered.count(False)}")
    return failures + answered.count(False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notes", type=int, default=50_000)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--only", nargs="+", choices=(parts := ["latency", "load"]), default=parts)
    options = parser.parse_args()
    files = sorted((Path(__file__).parents[1] / "assets/notes").glob("*.jsonl"))
    texts, faults = [text for file in files for text in read_texts(file)], 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "review.sqlite")
        fill(path, Importer("icd10cm"), random.Random(0).sample(texts, DISTINCT_NOTES), options.notes)
        with running("review", "--store", str(path), "--no-browser") as server:
            if "latency" in options.only:
                latency(server, options.notes)
            if "load" in options.only:
                faults += load_workbench(server, path, options)
    if "load" in options.only:
        with running("serve") as server:
            faults += load_api(server, texts, options)
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
