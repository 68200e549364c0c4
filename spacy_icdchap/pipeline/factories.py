"""The component factories. spaCy imports this module for any pipeline, so each imports its component when called."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from thinc.api import Config, Model

from ..icd import get_system

DEFAULT_MODEL = Config().from_str("""
[model]
@architectures = "icdchap.CodeRanker.v1"
width = 128
code_rows = 4096
dropout = 0.25
context_dropout = 0.8

[model.encoder]
@architectures = "icdchap.BiGRUEncoder.v1"
width = 16
hidden = 8
rows = 8192
dropout = 0.3
""")["model"]
_SCOPE = {"system": "icd10cm", "chapters": None}


def _prepare(nlp: Language) -> None:
    from .privacy import make_discreet

    make_discreet(nlp)


@Language.factory(
    "section_extractor",
    assigns=["doc.spans", "doc._.short_summary"],
    default_config={"keep": "default", "headings": {}},
)
def make_section_extractor(nlp: Language, name: str, keep: str | list[str], headings: dict[str, list[str]]) -> Any:
    from .section_extractor import SectionExtractor

    _prepare(nlp)
    return SectionExtractor(name, keep, headings)


@Language.factory("note_abbreviations", assigns=["doc._.long_forms"])
def make_note_abbreviations(nlp: Language, name: str) -> Any:
    from .abbreviations import NoteAbbreviations

    _prepare(nlp)
    return NoteAbbreviations(nlp, name)


@Language.factory("mention_finder", assigns=["doc._.mentions"], default_config={"system": "icd10cm"})
def make_mention_finder(nlp: Language, name: str, system: str) -> Any:
    from .mention_finder import MentionFinder

    _prepare(nlp)
    return MentionFinder(name, get_system(system))


@Language.factory(
    "chapter_entity_scorer",
    assigns=["doc.spans", "doc._.chapters", "doc._.chapter_sum", "doc._.chapter_band"],
    default_config=_SCOPE
    | {"weighting": {"@misc": "icdchap.PrecisionWeights.v1"}, "error_rate": 0.05, "recogniser": None},
    default_score_weights={"chapters_f": 0.0, "chapters_p": None, "chapters_r": None},
)
def make_chapter_entity_scorer(
    nlp: Language,
    name: str,
    system: str,
    chapters: list[int] | None,
    weighting: Callable,
    error_rate: float,
    recogniser: str | None,
) -> Any:
    from .chapter_entity_scorer import ChapterEntityScorer

    _prepare(nlp)
    codes = get_system(system)
    return ChapterEntityScorer(name, codes, codes.select_chapters(chapters), weighting, error_rate, recogniser)


@Language.factory(
    "code_attention_textcat",
    assigns=["doc.cats", "doc._.codes"],
    default_config=_SCOPE
    | {
        "model": DEFAULT_MODEL,
        "threshold": 0.35,
        "read": "note",
        "gate": True,
        "learn_terms": True,
        "note_attention": "auto",
        "segment_tokens": None,
        "train_on": "all",
        "negatives": 3000,
    },
    default_score_weights={"codes_f": 0.5, "codes_map": 0.5, "codes_p": 0.0, "codes_r": 0.0},
)
def make_code_attention_textcat(
    nlp: Language,
    name: str,
    system: str,
    chapters: list[int] | None,
    model: Model,
    threshold: float,
    read: str,
    gate: bool,
    learn_terms: bool,
    note_attention: str,
    segment_tokens: int | None,
    train_on: str,
    negatives: int | dict[str, int],
) -> Any:
    from .code_attention_textcat import CodeAttentionTextcat
    from .proposer import Proposer

    _prepare(nlp)
    codes = get_system(system)
    nlp.meta.setdefault("sources", [{"name": codes.release, "license": "See NOTICE in spacy-icdchap"}])
    proposer = Proposer(codes, codes.select_chapters(chapters), read, gate, learn_terms, note_attention, segment_tokens)
    return CodeAttentionTextcat(nlp, name, model, proposer, threshold, train_on, negatives)


@Language.factory("coding_rules", assigns=["doc.cats", "doc._.codes"], requires=["doc._.codes"], default_config=_SCOPE)
def make_coding_rules(nlp: Language, name: str, system: str, chapters: list[int] | None) -> Any:
    from .coding_rules import CodingRules

    _prepare(nlp)
    codes = get_system(system)
    return CodingRules(name, codes, codes.select_chapters(chapters))
