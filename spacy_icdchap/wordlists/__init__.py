"""The project's own word lists: tab-separated files in this folder."""

from collections.abc import Iterator
from pathlib import Path


def read_list(name: str) -> Iterator[list[str]]:
    """The rows of `name`.tsv, less comments."""
    for line in Path(__file__).with_name(f"{name}.tsv").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            yield line.split("\t")


def read_phrases(name: str) -> Iterator[tuple[str, str]]:
    """(label, phrase) from a list whose rows hold a label and its phrases."""
    for label, phrases in read_list(name):
        for phrase in phrases.split("; "):
            yield label, phrase
