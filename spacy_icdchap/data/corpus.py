"""Corpora: labelled notes stored as DocBin shards under train/, valid/ and test/, and read back as a stream.

write_corpus("corpus/mine", split_notes(notes))
for note in read_corpus("corpus/mine/test"): ...
"""

import hashlib
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import numpy
import spacy
import srsly
from spacy.attrs import ORTH, SPACY
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.vocab import Vocab

from .drafts import check_replaceable, drafting

FORMAT = 1
KEY = "icdchap"
SPLITS = ("train", "valid", "test")
SHARD_NOTES = 250
SHUFFLE_BUFFER = 500


@dataclass(frozen=True)
class LabelledNote:
    """`codes` are dotted. `evidence` maps a code to character offsets. With no `patient`, the note stands alone."""

    id: str
    text: str = field(repr=False)
    patient: str | None
    system: str
    codes: Sequence[str]
    principal: str | None = None
    evidence: Mapping[str, Sequence[Sequence[int]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        spans = {code: tuple((start, end) for start, end in found) for code, found in self.evidence.items()}
        object.__setattr__(self, "codes", tuple(dict.fromkeys(self.codes)))
        object.__setattr__(self, "evidence", spans)


def locate_quotes(text: str, quotes: Iterable[tuple[str, str]]) -> dict[str, list[tuple[int, int]]]:
    """Evidence from (code, quote) pairs: where each quote first stands in the text, as whole words if it ever does."""
    evidence: dict[str, list[tuple[int, int]]] = {}
    for code, quote in quotes:
        if quote and quote in text:
            whole = re.search(rf"(?<!\w){re.escape(quote)}(?!\w)", text)
            start = whole.start() if whole else text.index(quote)
            evidence.setdefault(code, []).append((start, start + len(quote)))
    return evidence


def draw(key: str, seed: int = 0) -> float:
    """A number in [0, 1) that depends on the key and the seed alone."""
    digest = hashlib.blake2b(f"{seed}:{key}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def split_patients(patients: Iterable[str], valid: float = 0.1, test: float = 0.1, seed: int = 0) -> dict[str, str]:
    """Each patient's split, which stays the same as patients are added.

    The exception is a group so small that a split would be empty: it then takes a patient from the
    largest split that has two, train first, then valid, then test.
    """
    if not (valid >= 0 and test >= 0 and valid + test < 1):
        raise ValueError(f"The valid and test shares must be at least 0 and sum to under 1; got {valid} and {test}")
    groups: dict[str, list[str]] = {split: [] for split in SPLITS}
    for number, patient in sorted((draw(patient, seed), patient) for patient in set(patients)):
        groups["valid" if number < valid else "test" if number >= 1 - test else "train"].append(patient)
    wanted = [split for split, share in zip(SPLITS, (1, valid, test), strict=True) if share]
    for at, split in enumerate(wanted):
        donors = [groups[other] for n, other in enumerate(wanted) if len(groups[other]) > (n < at)]
        if not groups[split] and donors:
            groups[split].append(max(donors, key=len).pop(0))
    return {patient: split for split, group in groups.items() for patient in group}


def split_notes(
    notes: Iterable[LabelledNote], valid: float = 0.1, test: float = 0.1, seed: int = 0
) -> list[tuple[str, LabelledNote]]:
    """Each note with its patient's split, as `write_corpus` takes them."""
    notes = list(notes)
    splits = split_patients((note.patient or note.id for note in notes), valid, test, seed)
    return [(splits[note.patient or note.id], note) for note in notes]


def check_output(path: Path, overwrite: bool) -> None:
    check_replaceable(path, overwrite, "corpus", lambda file: file.suffix == ".spacy")


def write_corpus(
    path: Path | str, notes: Iterable[tuple[str, LabelledNote]], overwrite: bool = False
) -> dict[str, int]:
    """Streams (split, note) pairs into a folder. Returns each split's size; an empty split gets no folder."""
    from ..pipeline.tokenizer import NoteTokenizer  # Here, as spaCy imports this module to list its readers.

    check_output(Path(path), overwrite)
    counts = dict.fromkeys(SPLITS, 0)
    with drafting(Path(path)) as draft:
        shards = {split: _Shard() for split in SPLITS}
        tokenizer = NoteTokenizer(Vocab())

        def flush(split: str) -> None:
            (draft / split).mkdir(exist_ok=True)
            shards[split].to_disk(draft / split / f"{(counts[split] - 1) // SHARD_NOTES:05}.spacy")
            shards[split] = _Shard()

        for split, note in notes:
            shards[split].add_note(tokenizer(note.text), note)
            counts[split] += 1
            if len(shards[split]) == SHARD_NOTES:
                flush(split)
                tokenizer = NoteTokenizer(Vocab())  # A vocabulary keeps every number and name that it has seen.
        if not any(counts.values()):
            raise ValueError(f"There are no labelled notes to write to {path}")
        for split in SPLITS:
            if len(shards[split]):
                flush(split)
    return counts


class _Shard(DocBin):
    """A DocBin of words alone. `DocBin.add` looks up nine strings a token, which takes longer than tokenising."""

    def __init__(self) -> None:
        super().__init__(attrs=[], store_user_data=True)

    def add_note(self, doc: Doc, note: LabelledNote) -> None:
        words = doc.to_array([ORTH, SPACY]).reshape(-1, 2)
        facts = {name: getattr(note, name) for name in ("id", "patient", "system", "principal", "evidence")}
        self.tokens.append(words[:, :1])
        self.spaces.append(words[:, 1:].astype(bool))
        self.strings.update(doc.vocab.strings[key] for key in map(int, numpy.unique(words[:, 0]).tolist()))
        self.flags.append({"has_unknown_spaces": False})
        self.span_groups.append(b"")
        self.cats.append(dict.fromkeys(note.codes, 1.0))
        self.user_data.append(srsly.msgpack_dumps({KEY: {"format": FORMAT, **facts}}))


def list_shards(path: Path | str) -> list[Path]:
    """The files of a split, which is a folder of shards or one file. Empty if there are none."""
    path = Path(path)
    if path.is_dir():
        shards = (file for file in path.rglob("*.spacy") if file.is_file())
        return sorted(file for file in shards if not any(part[0] == "." for part in file.relative_to(path).parts))
    return [file for file in (path, path.with_name(f"{path.name}.spacy")) if file.is_file()][:1]


def holds_shards(path: Path | str) -> bool:
    """Whether the path is a corpus, a split or a shard, and not the user's own files of notes."""
    return any(shard.suffix == ".spacy" for shard in list_shards(path))


def is_corpus(path: Path | str) -> bool:
    """Whether the path is a whole corpus: a folder of splits."""
    return any(list_shards(Path(path, split)) for split in SPLITS)


def note_lengths(path: Path | str) -> list[int]:
    """The number of tokens in each note of a split."""
    return [len(tokens) for shard in _need_shards(path) for tokens in _open_shard(shard).tokens]


def read_corpus(path: Path | str) -> Iterator[LabelledNote]:
    """The notes of a split or a shard. Given a whole corpus, it yields the notes of every split."""
    for shard in _need_shards(path):
        for doc in _read_shard(shard, Vocab()):
            facts = doc.user_data[KEY]
            codes = [code for code, score in doc.cats.items() if score >= 0.5]
            yield LabelledNote(
                facts["id"], doc.text, facts["patient"], facts["system"], codes, facts["principal"], facts["evidence"]
            )


def _need_shards(path: Path | str) -> list[Path]:
    if shards := list_shards(path):
        return shards
    problem = "holds no .spacy files" if Path(path).exists() else "does not exist"
    raise ValueError(f"The corpus {path} {problem}. Make it with `icdchap convert`")


def _open_shard(shard: Path) -> DocBin:
    try:
        return DocBin(store_user_data=True).from_disk(shard)
    except ValueError, KeyError, TypeError:
        raise ValueError(f"{shard} is damaged, or is not a spaCy DocBin. Convert the notes again") from None


def _read_shard(shard: Path, vocab: Vocab) -> Iterator[Doc]:
    for doc in _open_shard(shard).get_docs(vocab):
        if KEY not in doc.user_data:
            raise ValueError(f"{shard} holds no labelled notes. Make the corpus with `icdchap convert`")
        if (found := doc.user_data[KEY]["format"]) > FORMAT:
            raise ValueError(f"{shard} has corpus format {found}; this version reads {FORMAT}. Upgrade spacy-icdchap")
        yield doc


@spacy.registry.readers("icdchap.Corpus.v1")
def build_corpus_v1(
    path: str | Path | None, shuffle: bool = False, limit: int = 0
) -> Callable[[Language], Iterable[Example]]:
    """Streams one split. `shuffle` gives a new order at each pass, from the training seed. `limit` 0 is all notes."""
    return partial(_examples, path, shuffle, limit)


def _examples(path: str | Path | None, shuffle: bool, limit: int, nlp: Language) -> Iterator[Example]:
    if path is None:
        raise ValueError("No corpus was named. Give its splits with --paths.train and --paths.dev")
    if is_corpus(path):
        raise ValueError(
            f"{path} is a whole corpus, test notes included. Name one split, such as {Path(path, 'train')}"
        )
    shards = _need_shards(path)
    if shuffle:
        random.shuffle(shards)
    system = nlp.config.get("icd", {}).get("system")
    docs: Iterator[Doc] = (doc for shard in shards for doc in _read_shard(shard, nlp.vocab))
    docs = islice(docs, limit or None)
    empty = True
    for reference in _shuffled(docs) if shuffle else docs:
        labelled_in = reference.user_data[KEY]["system"]
        if system not in (None, labelled_in):
            raise ValueError(
                f"The corpus {path} is labelled in {labelled_in}, and the pipeline codes {system}. "
                f"Use a {labelled_in} pipeline, or a corpus labelled in {system}"
            )
        empty = False
        yield _example(reference)
    if empty:
        raise ValueError(f"The corpus {path} is empty. Make it with `icdchap convert`")


def _shuffled(docs: Iterator[Doc]) -> Iterator[Doc]:
    buffer = list(islice(docs, SHUFFLE_BUFFER))
    for doc in docs:
        at = random.randrange(len(buffer))
        yield buffer[at]
        buffer[at] = doc
    random.shuffle(buffer)
    yield from buffer


def _example(reference: Doc) -> Example:
    """The pipeline's copy has the same tokens and none of the answers."""
    answers = reference.cats, reference.user_data
    reference.cats, reference.user_data = {}, {}
    predicted = reference.copy()
    reference.cats, reference.user_data = answers
    return Example(predicted, reference)
