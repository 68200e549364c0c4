from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_icdchap.icd import get_system
from spacy_icdchap.pipeline.expert_terms import read_expert_terms

SYSTEM = get_system("icd9cm")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("terms") / "terms.tsv"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_expert_terms(path, SYSTEM, SYSTEM.select_chapters([4]))[4]

    return read


def test_the_bundled_file_holds_the_published_terms(read):
    text = (Path(__file__).parents[2] / "assets/expert_terms.tsv").read_text()
    assert read(text) == ["iron deficiency", "pancytopenia", "bone marrow", "hemolytic", "splenomegaly"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.sampled_from(["bone marrow", "cooley's anemia", "b12", "g6pd deficiency", "ménière"]), unique=True),
    st.sampled_from(["\t", ",", ";", ", ", "  ", "|"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\t\t\n"]),
    st.sampled_from(["{}", '"{}"', " {} "]),
    st.sampled_from([str.lower, str.upper]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_file_reads_the_same_however_it_was_saved(read, terms, gap, newline, cell, case, encoding):
    rows = [("System", "Chapter", "Term"), ("# ours",), ("icd10cm", 4, "gout"), ("icd9cm", 3, "gout")]
    rows += [("ICD-9-CM", 4, term) for term in terms * 2]
    assert read(case(newline.join(gap.join(map(cell.format, row)) for row in rows)), encoding) == terms


def test_a_term_may_hold_a_comma(read):
    assert read('icd9cm\t4\tanemia, aplastic\nicd9cm,4,"purpura, immune"') == ["anemia, aplastic", "purpura, immune"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("anemia", "expected a system"),
        ("icd11\t4\tanemia", "expected a system"),
        ("icd9cm\tIV\tanemia", "chapter's number"),
        ("icd9cm\t4\t0.5", "a term"),
        ("icd9cm\t40\tanemia", "chapters 1 to 19"),
        ("icd9cm\t4\tanemia\t0.5", "more than three columns"),
        ("icd9cm,4,anemia,purpura", "more than three columns"),
        ('"icd9cm","4","anemia","purpura"', "more than three columns"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(read, line, message):
    with pytest.raises(ValueError, match=f"terms.tsv, line 2: .*{message}"):
        read(f"icd9cm\t4\tmarrow\n{line}")


def test_another_encoding_is_refused(read):
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        read("icd9cm\t4\tmarrow", "utf-16")
