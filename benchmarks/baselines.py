"""Two baselines, scored with the measures of `icdchap evaluate`.

    python benchmarks/baselines.py dictionary corpus/codiesp
    python benchmarks/baselines.py textcat corpus/codiesp --epochs 60

Each learns on the corpus's train split, chooses its threshold on valid, and is scored on test. The dictionary needs
iamsystem, and also runs on a corpus that has a test split alone: it then assigns every code that it matches.
"""

import argparse
import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy
import spacy
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from spacy_icdchap.data.corpus import LabelledNote, list_shards, read_corpus
from spacy_icdchap.evaluation import Prediction, score, summary, write_report
from spacy_icdchap.evaluation.metrics import best_threshold
from spacy_icdchap.evaluation.tally import DEPTH
from spacy_icdchap.icd import CodeSystem, get_system

Notes = Sequence[LabelledNote]
Ranker = Callable[[Notes], list[dict[str, float]]]
"""Gives each note's codes with their scores."""

# The stock table of 262,144 rows a label takes gigabytes with a thousand labels.
BOW_ROWS = 16_384
BATCH_NOTES = 16
# Words of a description that a note would not write.
UNWRITTEN = re.compile(r"\b(nos|nec|unspecified|not elsewhere classified|not otherwise specified)\b")
OPTIONAL = re.compile(r"\([^)]*\)|\[[^]]*\]")


def dictionary_terms(system: CodeSystem) -> dict[str, str]:
    """Descriptions and inclusion terms, with and without their bracketed words. A shared term names one code."""
    import simple_icd_10_cm as tabular

    terms: dict[str, str] = {}
    for code in sorted(system.codes, key=lambda code: (not system.is_billable(code), len(code), code)):
        listed = system.name == "icd10cm" and tabular.is_valid_item(code)
        for term in (system.description(code), *(tabular.get_inclusion_term(code) if listed else ())):
            for form in (term, OPTIONAL.sub(" ", term)):
                if words := re.findall(r"\w+", UNWRITTEN.sub(" ", form.lower())):
                    terms.setdefault(" ".join(words), code)
    return terms


def train_dictionary(system: CodeSystem, train: Notes) -> Ranker:
    """A match scores its code's precision on the training notes, smoothed toward that of all matches."""
    from iamsystem import Entity, Matcher, english_tokenizer

    keywords = [Entity(label=term, kb_id=code) for term, code in dictionary_terms(system).items()]
    matcher = Matcher.build(keywords, tokenizer=english_tokenizer(), stopwords=["the", "of", "a", "an"])

    def match(note: LabelledNote) -> list[str]:
        return list(dict.fromkeys(word.kb_id for found in matcher.annot_text(note.text) for word in found.keywords))

    pairs = [(code, code in note.codes) for note in train for code in match(note)]
    matched, right = Counter(code for code, _ in pairs), Counter(code for code, is_right in pairs if is_right)
    prior = (right.total() + 1) / (matched.total() + 2)
    return lambda notes: [{c: (right[c] + prior) / (matched[c] + 1) for c in match(note)} for note in notes]


def train_textcat(train: Notes, valid: Notes, epochs: int, seed: int = 0) -> Ranker:
    """spaCy's default ensemble, at the epoch with the best MAP on the valid notes."""
    if not train or not valid:
        raise ValueError("textcat_multilabel needs a corpus with train and valid splits")
    fix_random_seed(seed)
    nlp = spacy.blank("en")
    textcat: Any = nlp.add_pipe("textcat_multilabel", config={"model": {"linear_model": {"length": BOW_ROWS}}})
    absent = dict.fromkeys(sorted({code for note in train for code in note.codes}), 0.0)
    # spaCy reads a missing label as unknown, so each note lists them all.
    examples = [Example.from_dict(nlp.make_doc(n.text), {"cats": absent | dict.fromkeys(n.codes, 1.0)}) for n in train]
    optimizer = nlp.initialize(lambda: examples)

    def rank(notes: Notes) -> list[dict[str, float]]:
        return [doc.cats for doc in nlp.pipe((note.text for note in notes), batch_size=BATCH_NOTES)]

    best_map, best = -1.0, b""
    for epoch in range(1, epochs + 1):
        random.shuffle(examples)
        for batch in minibatch(examples, BATCH_NOTES):
            nlp.update(batch, sgd=optimizer, drop=0.1)
        found = score(_predict(rank, valid, 0.5), valid[0].system, resamples=0)["codes"]["map"]["value"] or 0.0
        print(f"epoch {epoch}: MAP {found:.3f} on valid", file=sys.stderr)
        if found > best_map:
            best_map, best = found, textcat.to_bytes(exclude=["vocab"])
    textcat.from_bytes(best, exclude=["vocab"])
    return rank


def choose_threshold(rank: Ranker, valid: Notes) -> float:
    """The one with the best micro-F1; 0 if there is nothing to choose on."""
    pairs = [(c in note.codes, s) for note, scores in zip(valid, rank(valid), strict=True) for c, s in scores.items()]
    truth, scores = numpy.array(pairs).reshape(-1, 2).T
    return best_threshold(truth > 0, scores, sum(len(note.codes) for note in valid)) or 0.0


def _predict(rank: Ranker, notes: Notes, threshold: float) -> Iterator[tuple[LabelledNote, Prediction]]:
    for batch in minibatch(notes, 256):
        for note, scores in zip(batch, rank(batch), strict=True):
            ranked = sorted(scores.items(), key=lambda item: -item[1])[:DEPTH]
            yield note, Prediction([{"code": c, "score": s, "assigned": s >= threshold} for c, s in ranked])


def measure(baseline: str, corpus: Path, epochs: int = 60, ignore: Sequence[str] = ()) -> dict[str, Any]:
    test = list(read_corpus(corpus / "test"))
    train, valid = (list(read_corpus(corpus / s)) if list_shards(corpus / s) else [] for s in ("train", "valid"))
    system = get_system(test[0].system)
    rank = train_textcat(train, valid, epochs) if baseline == "textcat" else train_dictionary(system, train)
    threshold = choose_threshold(rank, valid)
    results = score(_predict(rank, test, threshold), system.name, ignore=ignore, training_notes=train or None)
    results["pipeline"] |= {"name": f"the {baseline} baseline", "threshold": threshold}
    return results | {"principal": None}  # Neither baseline suggests one.


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("baseline", choices=["dictionary", "textcat"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--epochs", type=int, default=60)
    parser.add_argument("--ignore", nargs="+", default=(), metavar="PREFIX")
    parser.add_argument("--output", type=Path, help="a folder for metrics.json and report.html")
    given = parser.parse_args()
    figures = measure(given.baseline, given.corpus, given.epochs, given.ignore)
    print(summary(figures))
    if given.output:
        write_report(figures, given.output)
