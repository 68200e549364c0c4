from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spacy_icdchap.review.actions import Accept, Finish, Hold, JudgeChapter, Principal, Refused, Reject, Swap, Undo


def test_a_code_is_added_as_typed_with_its_evidence(add, decide):
    add()
    sheet = decide(Accept(code=" m109", evidence=(60, 64)))
    assert (sheet.codes, sheet.evidence["M10.9"], sheet.status) == (["D64.9", "I10", "M10.9"], [[60, 64]], "started")


def test_new_evidence_comes_first_and_replaces_what_it_overlaps(add, decide):
    add()
    sheet = decide(Accept(code="I10", evidence=(0, 9)), Accept(code="I10", evidence=(28, 44)))
    assert sheet.evidence["I10"] == [[28, 44], [0, 9]]


def test_a_swap_hands_on_the_evidence_and_the_principal_diagnosis(add, decide):
    add()
    sheet = decide(Swap(code="D64.9", to="D50.9"))
    assert (sheet.codes, sheet.principal, sheet.evidence["D50.9"]) == (["D50.9", "I10"], "D50.9", [[21, 27]])


def test_a_chapter_takes_its_codes_with_it_and_brings_them_back(add, decide):
    add()
    assert decide(JudgeChapter(number=9, applies=False)).codes == ["D64.9"]
    assert decide(JudgeChapter(number=9, applies=True)).codes == ["D64.9", "I10"]


def test_a_code_in_a_rejected_chapter_revives_no_other(add, decide):
    add()
    sheet = decide(JudgeChapter(number=9, applies=False), Accept(code="I48.91"))
    assert (sheet.codes, sheet.chapter_verdicts) == (["D64.9", "I48.91"], {9: True})


def test_a_confirmed_chapter_needs_a_code(add, decide):
    add()
    decide(JudgeChapter(number=13, applies=True))
    with pytest.raises(Refused, match="Chapter 13 is confirmed but has no code"):
        decide(Finish(overrule=True))
    assert decide(Accept(code="M10.9"), Finish()).status == "finished"


@pytest.mark.parametrize(
    ("actions", "warning"),
    [
        ([Accept(code="E11")], "E11 is not billable"),
        ([Accept(code="I10.99")], "I10.99 is not in the current"),
        ([Accept(code="E11.9"), Accept(code="E10.9")], "Excludes1: E11.9 and E10.9"),
        ([Reject(code="D64.9")], "no principal diagnosis"),
    ],
)
def test_a_warning_shows_at_once_and_must_be_overruled(add, decide, actions, warning):
    add()
    assert [warning in problem["message"] for problem in decide(*actions).problems()] == [True]
    with pytest.raises(Refused, match=warning):
        decide(Finish())
    assert decide(Finish(overrule=True)).status == "finished"


def test_a_change_reopens_a_finished_note(add, decide):
    add()
    assert decide(Hold(comment="Asked Dr. Li")).status == "held"
    assert decide(Finish(), Reject(code="I10")).status == "started"
    assert decide(Undo()).status == "finished"


@pytest.mark.parametrize(
    "action",
    [
        Accept(code="anemia"),
        Accept(code="I10", evidence=(5, 5)),
        Accept(code="I10", evidence=(-1, 5)),
        Accept(code="I10", evidence=(0, 1000)),
        Reject(code="K21.9"),
        Swap(code="I10", to="i10"),
        Principal(code="K21.9"),
        JudgeChapter(number=23, applies=True),
    ],
)
def test_a_senseless_action_leaves_no_trace(store, add, decide, action):
    add()
    with pytest.raises(Refused):
        decide(action)
    assert store.get(1).history == []


codes = st.sampled_from(["D64.9", "D50.9", "I10", "J18.9", "E11"])
actions = st.one_of(
    *(st.builds(kind, code=codes) for kind in (Accept, Reject, Principal)),
    st.builds(Swap, code=codes, to=codes),
    st.builds(JudgeChapter, number=st.sampled_from([3, 9, 10]), applies=st.booleans()),
    st.just(Finish(overrule=True)),
)


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(actions, max_size=8))
def test_undo_steps_back_through_every_state(store, add, decide, actions):
    def state():
        sheet = store.get(1).sheet
        assert sheet.principal in (None, *sheet.codes)
        return sheet.codes, sheet.principal, sheet.status, sheet.evidence, sheet.chapter_verdicts

    add()
    states = [state()]
    for action in actions:
        with suppress(Refused):
            decide(action)
            states.append(state())
    for earlier in reversed(states[:-1]):
        decide(Undo())
        assert state() == earlier
