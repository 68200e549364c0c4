import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.vocab import Vocab

from spacy_icdchap.pipeline.tokenizer import NoteTokenizer
from spacy_icdchap.text import tokens as flag
from spacy_icdchap.text.phrases import PhraseTable
from spacy_icdchap.text.sentences import Breaks
from spacy_icdchap.text.tokens import Tokens
from spacy_icdchap.text.words import PIECE, forms_of, stems_of

PARTS = st.sampled_from(["non", "pre", "anemia", "9", "'s", "[**", "**]", "\r\n", *"-. \n\u200b\u00ad\ufeff\u00a0_"])
TEXTS = st.lists(PARTS | st.characters(codec="utf-8"), max_size=20).map("".join)
quick = settings(derandomize=True, max_examples=200, deadline=None)


@quick
@given(TEXTS)
def test_no_character_is_lost(text):
    assert "".join(PIECE.findall(text)) == text
    assert NoteTokenizer(Vocab())(text).text == text


@quick
@given(st.lists(TEXTS, min_size=1, max_size=3))
def test_tokens_lie_in_order_in_their_own_note(texts):
    tokens = Tokens(texts)
    breaks = Breaks(tokens)
    for note, text in enumerate(texts):
        own, alone = tokens.note == note, Tokens([text])
        edges = np.column_stack([tokens.start[own], tokens.end[own]]).ravel().tolist()
        assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])
        assert tokens.form[own].tolist() == alone.form.tolist()
        assert breaks.sentence[own].tolist() == Breaks(alone).sentence.tolist()


def test_a_full_lexicon_starts_afresh(monkeypatch):
    before = Tokens(["iron deficiency anemia"])
    monkeypatch.setattr(flag, "MAX_PIECES", 2)
    Tokens(["three other words"])
    assert Tokens(["iron deficiency anemia"]).words.tolist() == before.words.tolist()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Haemolytic anaemia", "hemolytic anemia"),
        ("oedema", "edema"),
        ("tumours", "tumor"),
        ("Ménière’s", "meniere"),
        ("non-traumatic", "non traumatic"),
        ("thrombo-\ncytopenia", "thrombocytopenia"),
        ("type II", "Type 2"),
        ("arteries", "artery"),
        ("dehydrated", "dehydration"),
        ("ane\u00admia", "anemia"),
    ],
)
def test_forms_of_one_word_meet(one, other):
    assert stems_of(one) == stems_of(other) != frozenset()


@pytest.mark.parametrize(("one", "other"), [("type 1", "type 2"), ("ileus", "ileum"), ("aids", "aid"), ("b12", "b6")])
def test_different_words_stay_apart(one, other):
    assert stems_of(one) != stems_of(other)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Seen by Dr. Lee. ", "Hgb was 9.1 today."],
        ["It grew E. coli and was treated p.o. at home."],
        ["She has hepatitis B. ", "He does not."],
        ["She was given iron for\n", "- anemia\n", "- fatigue"],
        ["She was given oral iron for iron\ndeficiency anemia.\n", "She improved."],
        ["The film was read by the radiologist as showing signs of early\nCHF and an effusion."],
        ["Gout\n", "Asthma\n\n", "eczema"],
        ["Gout,", "Asthma, eczema"],
        ["Gout ", "2) Asthma"],
    ],
)
def test_sentences(sentences):
    tokens = Tokens(["".join(sentences)])
    assert tokens.start[Breaks(tokens).sentence].tolist() == np.cumsum([0, *map(len, sentences[:-1])]).tolist()


WORDS = st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map(" ".join)


@quick
@given(st.lists(WORDS, max_size=6), st.lists(WORDS, max_size=3))
def test_the_phrases_found_are_the_outermost_in_each_note(phrases, texts):
    table, tokens = PhraseTable({forms_of(phrase): phrase for phrase in phrases}), Tokens(texts)
    words = " ".join(texts).split()
    spans = [(a, b) for a in range(len(words)) for b in range(a + 1, len(words) + 1) if " ".join(words[a:b]) in phrases]
    spans = [(a, b) for a, b in spans if tokens.note[a] == tokens.note[b - 1]]
    outermost = [(a, b) for a, b in spans if sum(c <= a and b <= d for c, d in spans) == 1]
    found = zip(*table.search(tokens.form, tokens.opens_note), strict=True)
    assert [(a, b, table.values[row]) for a, b, row in found] == [(a, b, " ".join(words[a:b])) for a, b in outermost]
