import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_icdchap.icd import SYSTEMS, get_system
from spacy_icdchap.icd.rules import CodeSet, get_rules
from spacy_icdchap.wordlists import read_list

TEN, NINE = get_system("icd10cm"), get_system("icd9cm")
quick = settings(derandomize=True, max_examples=300, deadline=None)


@quick
@given(st.sampled_from([TEN, NINE]), st.integers(0, 10**6), st.booleans(), st.sampled_from([str.lower, " {}\t".format]))
def test_a_code_reads_the_same_however_it_is_typed(system, number, dotted, typed):
    code = system.codes[number % len(system.codes)]
    assert system.normalise(typed(code if dotted else code.replace(".", ""))) == code


@quick
@given(st.sampled_from([TEN, NINE]), st.text("DEVQA0159.x -٣", max_size=9))
def test_any_text_gives_a_code_with_a_chapter_or_an_error(system, text):
    try:
        code = system.normalise(text)
    except ValueError as error:
        assert system.title in str(error)
    else:
        assert system.normalise(code) == code and system.chapter_of(code)


def test_undotted_codes_depend_on_their_system():
    assert (NINE.normalise("E8889"), TEN.normalise("E8889")) == ("E888.9", "E88.89")
    assert (NINE.normalise("0389"), NINE.normalise("V1251")) == ("038.9", "V12.51")


@pytest.mark.parametrize(("system", "code"), [(TEN, "285.9"), (TEN, "D5"), (NINE, "D50.9"), (NINE, "38.9"), (NINE, "")])
def test_malformed_codes_are_refused(system, code):
    with pytest.raises(ValueError, match="well-formed"):
        system.normalise(code)


def test_chapters_at_their_edges():
    ten = {"C7A.00": 2, "D3A.00": 2, "D49.9": 2, "D50.0": 3, "D89.9": 3, "O9A.111": 15, "QA0.8": 17, "U07.1": 22}
    nine = {"279.9": 3, "280.0": 4, "289.9": 4, "290.0": 5, "V27.0": 18, "E888.9": 19, "proc:40.19": None}
    assert {code: TEN.chapter_of(code) for code in ten} == ten
    assert {code: NINE.chapter_of(code) for code in nine} == nine


@pytest.mark.parametrize(("system", "size"), [(TEN, 74_000), (NINE, 14_000)], ids=SYSTEMS)
def test_every_billable_code_has_a_chapter_and_a_description(system, size):
    codes = system.billable_under("")
    assert len(codes) > size and system.codes == sorted(set(system.codes))
    assert all(map(system.chapter_of, codes)) and all(map(system.description, codes))
    assert pickle.loads(pickle.dumps(system)) is system


def test_categories_and_dropped_codes():
    assert TEN.is_billable("D50.9") and TEN.is_known("D50") and not TEN.is_billable("D50")
    assert not TEN.is_known("D50.7") and TEN.description("D50.7") == TEN.description("D50")
    assert TEN.siblings("D50.9") == ["D50.0", "D50.1", "D50.8"]
    assert NINE.billable_under("284.1") == ["284.11", "284.12", "284.19"]


def test_gems_fall_back_on_the_nearest_relative():
    assert (TEN.gem("D62"), NINE.gem("280.9"), TEN.gem("N18.31")) == (["285.1"], ["D50.9"], ["585.3"])


def test_excludes1():
    assert TEN.clashes("E10.9", "E11.9") and TEN.clashes("D61.9", "D61.818") and TEN.clashes("D61.818", "D61.9")
    assert not TEN.clashes("I10", "E11.9") and not TEN.clashes("E11.22", "E11.42")
    assert NINE.clashes("250.00", "250.01")


def test_a_code_set_holds_prefixes_and_ranges():
    codes = CodeSet("I50 I51.4-I51.7")
    assert [code in codes for code in ("I50.23", "I51.3", "I51.4", "I51.7", "I51.81")] == [1, 0, 1, 1, 0]


def test_listed_combinations_and_histories_are_billable():
    listed = [(name, code) for name, code, *_ in read_list("combinations")]
    listed += [(name, code) for name in SYSTEMS for code in get_rules(name).history_codes]
    assert [(name, code) for name, code in listed if not get_system(name).is_billable(code)] == []
