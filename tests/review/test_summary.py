from spacy_icdchap.review.actions import Accept, Finish, Reject, Swap
from spacy_icdchap.review.summary import summarise


def summary_of(store):
    with store.reading() as connection:
        return summarise(connection, store.system)


def test_nothing_is_claimed_before_a_note_is_finished(store, add, decide):
    add()
    decide(Reject(code="I10"))
    summary = summary_of(store)
    assert summary["progress"] == {"total": 1, "new": 0, "started": 1, "held": 0, "finished": 0}
    assert (summary["chapters"], summary["curves"]) == ([], {"chapters": [], "codes": []})


def test_agreement_and_error_curves(store, add, decide):
    for name, doubts in (("missed", {13: 0.45}), ("swapped", {4: 0.3}), ("extra", {4: 0.25}), ("right", None)):
        add(name, doubts=doubts)
    decide(Accept(code="M10.9"), Finish(), key=1)
    decide(Swap(code="D64.9", to="D50.9"), Finish(), key=2)
    decide(Reject(code="I10"), Finish(), key=3)
    decide(Finish(), key=4, who="Bo")
    summary = summary_of(store)
    cells = {c["number"]: (c["both"], c["pipeline_only"], c["coder_only"], c["caught"]) for c in summary["chapters"]}
    assert cells == {3: (4, 0, 0, 0), 9: (3, 1, 0, 0), 13: (0, 0, 1, 1)}
    assert (summary["codes"], summary["unchanged"]) == ({"kept": 6, "removed": 2, "added": 2}, 1)
    assert summary["coders"] == [("Ann", 3), ("Bo", 1)]
    assert summary["curves"]["chapters"] == [(0, 0.5), (0.25, 0.25), (0.5, 0.25), (0.75, 0), (1, 0)]
    assert [rate for _, rate in summary["curves"]["codes"]] == [0.75, 0.5, 0.25, 0, 0]


def test_a_pipeline_is_not_blamed_for_chapters_that_it_lacks(store, add, decide):
    add(chapters=["3"], assigned=("D64.9",))
    decide(Accept(code="I10"), Finish())
    summary = summary_of(store)
    assert [chapter["number"] for chapter in summary["chapters"]] == [3]
    assert summary["curves"]["chapters"][0] == (0, 0)
    assert summary["training_options"] == " --chapter 3"
