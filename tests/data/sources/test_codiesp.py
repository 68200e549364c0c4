import hashlib
import shutil
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_icdchap.data.findings import Findings
from spacy_icdchap.data.sources import codiesp
from spacy_icdchap.data.sources.alignment import Alignment

SPANISH = "Paciente de 40 años con hipertensión arterial. Vive solo. La analítica mostró anemia microcítica.\n"
ENGLISH = "A 40-year-old patient with arterial hypertension.\nHe has no company.\nAnalysis showed microcytic anemia.\n"


@pytest.fixture
def copy(tmp_path):
    root = tmp_path / "copy" / "final_dataset_v4_to_publish"
    start = SPANISH.index("anemia")
    for part, size in {"train": 20, "dev": 3, "test": 2}.items():
        cases = [f"{part}-{number}" for number in range(size)]
        for name, text in {"text_files": SPANISH, "text_files_en": ENGLISH}.items():
            (root / part / name).mkdir(parents=True)
            for case in cases:
                (root / part / name / f"{case}.txt").write_bytes(text.encode())
        (root / part / f"{part}D.tsv").write_text("".join(f"{case}\td64.9\n{case}\ti10\n" for case in cases))
        spans = "".join(f"{case}\tDIAGNOSTICO\td64.9\tanemia\t{start} {start + 6}\n" for case in cases)
        (root / part / f"{part}X.tsv").write_text(spans)
    return root.parent


@pytest.fixture
def served(copy, tmp_path, monkeypatch):
    """The archive, on a server of this test's own."""
    shutil.make_archive(tmp_path / "site/codiesp", "zip", copy)
    archive = tmp_path / "site/codiesp.zip"
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(codiesp, "URL", f"http://127.0.0.1:{server.server_port}/codiesp.zip")
        monkeypatch.setattr(codiesp, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("ICDCHAP_DATA", raising=False)
        monkeypatch.chdir(tmp_path)
        yield archive
        server.shutdown()


def ids(folder=None, findings=None, **options):
    found = {"train": set(), "valid": set(), "test": set()}
    for split, note in codiesp.read_codiesp(findings or Findings(), folder, **options):
        found[split].add(note.id)
    return found


def test_train_is_scored_on_dev_and_both_on_test(copy):
    assert [len(each) for each in ids(copy).values()] == [18, 2, 3]
    assert ids(copy)["test"] == {"dev-0", "dev-1", "dev-2"}
    both = ids(copy, train="train+dev")
    assert (len(both["train"] | both["valid"]), both["test"]) == (23, {"test-0", "test-1"})
    shutil.rmtree(*copy.glob("*/test"))
    findings = Findings()
    assert ids(copy, findings, train="train+dev") == both | {"test": set()}
    assert "no test split" in findings.lines()[0]


def test_a_limit_gives_nested_subsets_in_a_seeded_order(copy):
    few, every = ids(copy, limit=10), ids(copy)
    assert [len(each) for each in few.values()] == [9, 1, 3]
    assert all(few[split] <= every[split] for split in few)
    assert few != ids(copy, limit=10, seed=1)


def test_evidence_is_the_english_words_or_else_their_line(copy):
    _, note = next(codiesp.read_codiesp(Findings(), copy))
    assert (note.text, note.codes, note.principal) == (ENGLISH, ("D64.9", "I10"), None)
    assert [note.text[start:end] for start, end in note.evidence["D64.9"]] == ["anemia"]
    line = ENGLISH.index("Analysis"), ENGLISH.index("anemia.") + len("anemia.")
    assert Alignment(SPANISH, ENGLISH).english_words(line, "dolor") == line
    assert Alignment(SPANISH, ENGLISH).english_line(SPANISH.index("Vive"), SPANISH.index("solo")) is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("aB .\n"), st.text("aB .\n"), st.integers(0, 20))
def test_any_alignment_gives_a_whole_line_or_nothing(spanish, english, start):
    line = Alignment(spanish, english).english_line(start, start + 3)
    assert line is None or english[slice(*line)] in [each.strip() for each in english.split("\n")]


def test_the_download_is_kept_and_replaced_if_damaged(served, copy):
    assert ids() == ids(copy)
    codiesp.DOWNLOAD.write_bytes(b"cut short")
    assert ids() == ids(copy)
    served.unlink()
    assert ids() == ids(copy)


@pytest.mark.parametrize(("content", "message"), [(b"another file", "SHA-256"), (None, "Could not download.*404")])
def test_a_failed_download_stops_and_leaves_nothing(served, content, message):
    served.write_bytes(content) if content else served.unlink()
    with pytest.raises((ValueError, OSError), match=message):
        ids()
    assert list(codiesp.DOWNLOAD.parent.iterdir()) == []


def test_a_local_copy_is_not_downloaded(served, copy, monkeypatch):
    copy.rename(copy.with_name("codiesp"))
    monkeypatch.setenv("ICDCHAP_DATA", str(copy.parent))
    assert len(ids()["train"]) == 18
    assert not codiesp.DOWNLOAD.exists()


def test_the_real_corpus(data_dir):
    pairs = list(codiesp.read_codiesp(Findings(), data_dir / "codiesp"))
    assert [sum(split == name for split, _ in pairs) for name in ("train", "valid", "test")] == [450, 50, 250]
    found = [code in note.evidence for split, note in pairs if split == "train" for code in note.codes]
    assert sum(found) > 0.95 * len(found)
