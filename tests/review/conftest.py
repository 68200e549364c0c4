import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from spacy_icdchap.data.note import Note
from spacy_icdchap.review.store import Pipeline, Store

TOKEN = "a-token-for-the-tests-0123456789"
TEXT = "Discharge Diagnosis:\nAnemia and hypertension. No pneumonia. Gout."
BANDS = {str(number): {"reject_below": 0.2, "threshold": 0.5, "accept_from": 0.8} for number in range(1, 23)}
CHAPTERS = {"D": 3, "E": 4, "I": 9, "J": 10, "M": 13}


def make_suggestion(assigned=("D64.9", "I10"), others=("J18.9",), doubts=None):
    """The first code is principal. `doubts` puts chapters in the review band, each with its probability."""
    spans = {"D": [[21, 27]], "I": [[32, 44]], "J": [[49, 58]]}
    codes = [
        {
            "code": code,
            "description": "",
            "chapter": CHAPTERS[code[0]],
            "score": 0.9 if code in assigned else 0.3,
            "assigned": code in assigned,
            "principal": code in assigned[:1],
            "rule": None,
            "evidence": spans.get(code[0], []),
        }
        for code in (*assigned, *others)
    ]
    sums = dict.fromkeys(range(1, 23), 0.0) | {CHAPTERS[code[0]]: 1.0 for code in assigned} | (doubts or {})
    bands = {0.0: "reject", 1.0: "accept"}
    chapters = [
        {"number": n, "title": "", "sum": p, "probability": p, "band": bands.get(p, "review"), "entities": []}
        for n, p in sums.items()
    ]
    return {"codes": codes, "chapters": chapters, "sections": [], "mentions": []}


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "review.sqlite", create=True) as store:
        yield store


@pytest.fixture
def add(store):
    """Stores a note with a made-up suggestion, so that these tests do not hang on a pipeline's weights."""

    def add(note_id="n1", text=TEXT, patient=None, pipeline="first", chapters=BANDS, **suggestion):
        key = store.register(Pipeline(pipeline, "icd10cm", pipeline, "icd10cm", {n: BANDS[n] for n in chapters}))
        made = make_suggestion(**suggestion)
        made["chapters"] = [chapter for chapter in made["chapters"] if str(chapter["number"]) in chapters]
        return store.add([(Note(note_id, text, patient), made)], key)[0]

    return add


@pytest.fixture
def decide(store):
    def decide(*actions, key=1, who="Ann"):
        for action in actions:
            stored = store.decide(key, store.get(key).revision, who, action)
        return stored.sheet

    return decide


@pytest.fixture
def connect():
    """A client of an app, in this process. `make` takes the app's `Access`."""
    testclient = pytest.importorskip("fastapi.testclient", reason="needs the review extra")
    from spacy_icdchap.review.access import Access

    def connect(make, name=None, public_url=None):
        app = make(Access({TOKEN: name}, public_url))
        return testclient.TestClient(app, "http://127.0.0.1:8765", headers={"authorization": f"Bearer {TOKEN}"})

    return connect


@pytest.fixture
def launch(tmp_path):
    """Starts `icdchap ARGUMENTS` as a server on a free port. `stop()` gives all that it printed."""
    pytest.importorskip("uvicorn", reason="needs the review extra")
    processes = []

    def launch(*arguments, token=TOKEN):
        environment = {name: value for name, value in os.environ.items() if name != "ICDCHAP_TOKEN"}
        environment |= {"TMPDIR": str(tmp_path)} | ({"ICDCHAP_TOKEN": token} if token else {})
        command = [sys.executable, "-m", "spacy_icdchap", arguments[0], "--port", "0", *map(str, arguments[1:])]
        process = subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        processes.append(process)
        printed = ""
        while "Ctrl-C" not in printed:
            line = process.stdout.readline()
            assert line, printed
            printed += line
        token = token or Path(re.search(r"Token file: (.+)", printed)[1]).read_text().strip()

        def stop():
            process.terminate()
            return printed + process.communicate(timeout=30)[0]

        url = re.search(r"https?://[^/\s]+", printed)[0]
        headers = {"authorization": f"Bearer {token}"}
        return SimpleNamespace(url=url, token=token, headers=headers, process=process, printed=printed, stop=stop)

    yield launch
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()
