"""`icdchap review` and `icdchap serve` as users run them."""

import json
import shutil
import ssl
import subprocess
import threading
from pathlib import Path

import httpx2 as httpx
import pytest
from typer.testing import CliRunner

from spacy_icdchap.cli import app
from spacy_icdchap.loading import locate
from spacy_icdchap.review.actions import Finish, Reject
from spacy_icdchap.review.store import Store

NOTE = "Discharge Diagnosis:\nIron deficiency anemia. No pneumonia."
STORE = Path("icdchap-review.sqlite")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)))
        assert result.exit_code == exit_code, result.output
        return result.output

    return run


def test_import_again_and_recode(run):
    Path("notes.csv").write_text(f'Key;Body\n007;"{NOTE}"\n008;"{NOTE} "\n007;Another text\n')
    arguments = ["review", "notes.csv", "--id-column", "Key", "--import-only"]
    output = run(*arguments, exit_code=1)
    assert "added: 2." in output and "another note is stored under this id" in output and "Another" not in output
    with Store(STORE) as store:
        first = store.decide(1, 1, "Ann", Finish(overrule=True))
        store.decide(2, 1, "Ann", Reject(code="D50.9"))
        assert (first.note.id, first.sheet.codes) == ("007", ["D50.9"])
        assert [NOTE[start:end] + kind for start, end, kind in first.suggestion["mentions"]] == ["pneumonianegated"]
        assert "Coded anew: 0. Left as they were: 2." in run(*arguments, exit_code=1)
        newer = Path(shutil.copytree(locate("icd10cm"), "newer"))
        (newer / "meta.json").write_text(json.dumps(json.loads((newer / "meta.json").read_text()) | {"version": "9"}))
        assert "Coded anew: 1." in run("review", "--model", "newer", "--import-only")
        assert store.get(1) == first
        assert store.get(2).pipeline.name.endswith(" 9") and store.get(2).sheet.verdicts == {"D50.9": False}
        assert store.last_model() == str(newer.resolve())


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["review"], "Start it with `icdchap review NOTES`"),
        (["review", "missing.csv"], "no such file"),
        (["review", "empty.jsonl"], "no note to review"),
        (["review", "empty.jsonl", "--model", "nonesuch"], "nonesuch"),
        (["review", "empty.jsonl", "--demo"], "either NOTES or --demo"),
        (["review", "--host", "0.0.0.0"], "--public-url"),
        (["serve", "--host", "0.0.0.0"], "--public-url"),
        (["serve", "--public-url", "http://coding.example.org"], "must start with https://"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(run, arguments, problem):
    pytest.importorskip("uvicorn", reason="needs the review extra")
    Path("empty.jsonl").touch()
    assert problem in run(*arguments, "--port", 0, exit_code=2)
    assert [path.name for path in Path().iterdir()] == ["empty.jsonl"]


def test_what_was_shown_as_saved_survives_kill_9(launch, store, add):
    add()
    store.close()
    server = launch("review", "--store", store.path, "--no-browser")
    saved = 0
    with httpx.Client(headers=server.headers, trust_env=False) as client, pytest.raises(httpx.TransportError):
        while True:
            action = {"kind": "accept" if saved % 2 else "reject", "code": "I10"}
            body = {"who": "Ann", "revision": saved + 1, "action": action}
            client.post(f"{server.url}/api/notes/1/decisions", json=body).raise_for_status()
            saved += 1
            if saved == 20:
                threading.Timer(0.02, server.process.kill).start()
    with Store(store.path) as reopened:
        stored = reopened.get(1)
    assert 20 <= saved <= len(stored.history) <= saved + 1
    assert stored.revision == len(stored.history) + 1


def test_the_demo_runs_and_logs_nothing_private(launch, tmp_path):
    server = launch("review", "--demo", "--no-browser", token=None)
    assert server.url.startswith("http://127.0.0.1:")
    with httpx.Client(base_url=server.url, headers=server.headers, trust_env=False) as client:
        found = client.post("/api/queue", json={"who": "Ann", "filters": {"search": "naproxen"}}).json()
        assert (found["total"], found["progress"]["total"]) == (1, 12)
        assert client.post(f"/api/queue?naproxen={server.token}", content="naproxen").status_code == 422
        assert client.post("/api/queue", content=b"naproxen" * 2_000_000).status_code == 413
    log = server.stop()
    assert server.process.returncode == 0
    assert "naproxen" not in log and server.token not in log
    assert [path.name for path in tmp_path.iterdir()] == ["icdchap-demo.sqlite"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_the_api_serves_tls_and_logs_nothing_private(launch, tmp_path):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    openssl = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(openssl, cwd=tmp_path, check=True, capture_output=True)
    server = launch("serve", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
    trusted = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    with httpx.Client(base_url=server.url, headers=server.headers, verify=trusted, trust_env=False) as client:
        assert client.post("/code", json={"text": NOTE}).json()["codes"][0]["code"] == "D50.9"
        assert client.post("/code", json={"text": [NOTE]}).status_code == 422
    log = server.stop()
    assert server.url.startswith("https://127.0.0.1:") and "anemia" not in log and server.token not in log
