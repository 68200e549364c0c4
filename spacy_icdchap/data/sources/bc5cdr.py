"""BC5CDR (Li et al. 2015, public domain): abstracts with disease mentions, as a corpus for spaCy's `ner`."""

import re
from collections.abc import Iterator
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.util import filter_spans

from ..corpus import check_output
from ..drafts import drafting
from ..files import open_text
from .folders import find_file, outside_folder

_FILES = {"train": "TrainingSet", "valid": "DevelopmentSet", "test": "TestSet"}


def convert_bc5cdr(output: Path, folder: Path | None = None, overwrite: bool = False) -> dict[str, int]:
    """Writes train.spacy, valid.spacy and test.spacy with DISEASE entities. Returns the number of abstracts in each."""
    folder, nlp, counts = outside_folder("bc5cdr", folder), spacy.blank("en"), {}
    files = {split: find_file(folder, f"CDR_{name}.PubTator.txt") for split, name in _FILES.items()}
    check_output(output, overwrite)
    with drafting(output) as draft:
        for split, file in files.items():
            docs = DocBin(["ENT_IOB", "ENT_TYPE"], docs=read_pubtator(file, nlp))
            docs.to_disk(draft / f"{split}.spacy")
            counts[split] = len(docs)
    return counts


def read_pubtator(path: Path, nlp: Language) -> Iterator[Doc]:
    """A mention that ends inside a token takes in the whole token. Of overlapping mentions, the longest is kept."""
    with open_text(path, "utf-8") as stream:
        blocks = re.split(r"\n\s*\n", stream.read().replace("\r\n", "\n").strip())
    for number, block in enumerate(blocks, 1):
        parts = re.match(r"\w+\|t\|(.*)\n\w+\|a\|(.*)", block)
        if parts is None:
            raise ValueError(f"{path}, abstract {number}: not PubTator format, which starts with ID|t| and ID|a| lines")
        doc = nlp.make_doc(f"{parts[1]} {parts[2]}")
        spans = []
        for start, end, mention in re.findall(r"^\w+\t(\d+)\t(\d+)\t([^\t]*)\tDisease\b", block, re.MULTILINE):
            span = doc.char_span(int(start), int(end), "DISEASE", alignment_mode="expand")
            if span is None or re.sub(r"\W", "", mention) not in re.sub(r"\W", "", span.text):
                raise ValueError(
                    f"{path}, abstract {number}: the mention at {start} is not in the text. Fetch the file again"
                )
            spans.append(span)
        doc.ents = filter_spans(spans)
        yield doc
