import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spacy_icdchap.review.actions import Finish, Hold, Reject, Swap
from spacy_icdchap.review.queue import Filters, list_queue, neighbour


@pytest.fixture
def ids(store, add):
    add("sure", "Congestive heart failure, with a café-au-lait spot.", patient="p7")
    add("mild", "Failure to thrive. The heart is normal.", doubts={4: 0.25})
    add("none", "Nothing to code: 100% well.", assigned=())
    add("Worst_1", "Pneumonia.", assigned=("J18.9",), others=(), doubts={3: 0.5, 4: 0.45})

    def ids(**filters):
        with store.reading() as connection:
            return [note["id"] for note in list_queue(connection, Filters(**filters))["notes"]]

    return ids


def test_the_most_doubtful_come_first(ids):
    assert ids() == ["Worst_1", "mild", "sure", "none"]


def test_filters(ids):
    assert ids(band="review") == ["Worst_1", "mild"]
    assert ids(band="reject") == ["none"]
    assert ids(chapter=3) == ["Worst_1", "mild", "sure"]
    assert ids(chapter=3, band="review") == ["Worst_1"]
    assert ids(chapter=3, band="accept") == ["mild", "sure"]
    assert ids(chapter=3, band="reject") == ["none"]
    assert ids(code="d649") == ids(code="D6") == ["mild", "sure"]
    assert ids(code="J18.9") == ["Worst_1"]


def test_filters_follow_decisions(ids, decide):
    decide(Swap(code="D64.9", to="D50.9"), Finish(), key=1)
    decide(Reject(code="I10"), key=2)
    decide(Hold(), key=3)
    assert ids(code="D50.9") == ids(status="finished") == ["sure"]
    assert (ids(status="open"), ids(status="started"), ids(status="held")) == (["Worst_1", "mild"], ["mild"], ["none"])


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("heart failure", ["mild", "sure"]),
        ('"heart failure"', ["sure"]),
        ("PNEUM", ["Worst_1"]),
        ("cafe", ["sure"]),
        (" worst_", ["Worst_1"]),
        ("p7", ["sure"]),
        ("heart OR pneumonia", []),
        ("%", []),
        ("' OR 1=1 --", []),
    ],
)
def test_search(ids, search, found):
    assert ids(search=search) == found


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(max_size=20) | st.text('"*()^:+-{}, \0aNEAR', max_size=20))
def test_nothing_typed_is_query_syntax(ids, typed):
    assert set(ids(search=typed)) | set(ids(code=typed)) <= {"sure", "mild", "none", "Worst_1"}


def test_pages_and_neighbours(store, ids, decide):
    decide(Finish(), key=2)
    with store.reading() as connection:
        page = list_queue(connection, Filters(), offset=1, limit=2)
        assert (page["total"], [note["key"] for note in page["notes"]]) == (4, [2, 1])
        to_do = Filters(status="open")
        assert [neighbour(connection, to_do, key, 1) for key in (4, 2, 1, 3)] == [1, 1, 3, 4]
        assert neighbour(connection, to_do, 1, -1) == 4
        assert neighbour(connection, to_do, 4, 1, taken={1}) == 3
        assert neighbour(connection, Filters(status="finished"), 2, 1) is None
