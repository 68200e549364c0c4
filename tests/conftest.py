import json
import os
from pathlib import Path

import pytest

import spacy_icdchap


@pytest.fixture(scope="session")
def nlp():
    return spacy_icdchap.load()


@pytest.fixture(scope="session")
def nlp9():
    return spacy_icdchap.load("icd9cm")


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("ICDCHAP_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs outside data: set ICDCHAP_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def archive():
    """Bundled notes, as `{id, text}`."""
    paths = sorted((Path(__file__).parents[1] / "assets/notes").glob("*.jsonl"))
    notes = [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]
    return [{"id": note["id"], "text": note["text"]} for note in notes[:500]]
