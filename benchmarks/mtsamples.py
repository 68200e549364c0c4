"""The MTSamples notes that the benchmarks code, and the files that hold a choice of them."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path


def read_texts(path: Path) -> list[str]:
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


def write_texts(path: Path, texts: Iterable[str]) -> Path:
    with path.open("w") as stream:
        stream.writelines(json.dumps({"id": str(number), "text": text}) + "\n" for number, text in enumerate(texts))
    return path


def sample_texts() -> list[str]:
    path = Path(os.environ.get("ICDCHAP_DATA", ""), "mtsamples/other_notes.jsonl")
    if not path.is_file():
        sys.exit(f"{path}: no such file. Set ICDCHAP_DATA to the folder that holds mtsamples/other_notes.jsonl")
    return read_texts(path)


def count_words(*texts: str) -> int:
    return sum(len(text.split()) for text in texts)
