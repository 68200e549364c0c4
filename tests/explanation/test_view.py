from html.parser import HTMLParser

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_icdchap import explain

NOTE = "Family History:\nNone.\n\nDischarge Diagnosis:\nIron deficiency anemia"


class Page(HTMLParser):
    """The tags of a page, the text of its note without the labels, and the part that is highlighted."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.open, self.note, self.marked = set(), [], "", ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.open.append("note" if ("class", "note") in attributes else tag)

    def handle_endtag(self, tag):
        self.open.pop()

    def handle_data(self, data):
        self.note += data if self.open[-1:] in (["note"], ["mark"]) else ""
        self.marked += data if self.open[-1:] == ["mark"] else ""


def test_both_views_show_sections_chapters_codes_and_evidence(nlp):
    doc = nlp(NOTE)
    view = explain(doc)
    for shown in (str(view), view.html(), view._repr_html_()):
        for part in ("D50.9", "Diseases of the blood", *(span.label_ for span in doc.spans["sections"])):
            assert part in shown
    assert "anemia" in Page(view.html()).marked and Page(view.html()).note == NOTE
    assert "\x1b[" in view.text(color=True) and "<html" not in view._repr_html_()


def test_a_note_stays_text(nlp):
    text = f"{NOTE} <script>alert(1)</script> <img src=x> \x1b]0;title\x07 \x9b2J"
    view = explain(nlp(text), title="<iframe>\x1b[2J")
    assert not Page(view.html()).tags & {"script", "img", "iframe"}
    assert not set(view.text()) & set("\x1b\x07\x9b") and "\x1b[2J" not in view.text(color=True)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.sets(st.integers(0, len(NOTE)), min_size=2, max_size=2).map(sorted), max_size=4))
def test_overlapping_evidence_is_marked_once(nlp, spans):
    doc = nlp(NOTE)
    doc._.codes = [
        doc._.codes[0] | {"code": f"D5{n % 2}", "evidence": [{"start": a, "end": b, "text": NOTE[a:b]}]}
        for n, (a, b) in enumerate(spans)
    ]
    page, text = Page(explain(doc).html()), explain(doc).text()
    assert page.note == NOTE and text.count("{") == text.count("}")
    assert page.marked == "".join(c for at, c in enumerate(NOTE) if any(a <= at < b for a, b in spans))


def test_a_note_with_no_codes(nlp):
    assert "No code was found" in str(explain(nlp("")))
    with pytest.raises(ValueError, match="has no codes"):
        explain(spacy.blank("en")("Anemia"))
