"""What both servers check, tried on each."""

from unittest.mock import MagicMock

import pytest

pytest.importorskip("fastapi", reason="needs the review extra")

from spacy_icdchap.review import api, workbench  # noqa: E402
from spacy_icdchap.review.access import Access, given_tokens  # noqa: E402

PUBLIC = "https://coding.example.org"


@pytest.fixture(params=["workbench", "api"])
def server(request, connect, store, add):
    """A client, and a path and a body that the server accepts."""
    if request.param == "api":
        nlp = request.getfixturevalue("nlp")
        return connect(lambda access: api.create_api(nlp, access, 64_000), None, PUBLIC), "/code", {"text": "Gout"}
    add()
    return connect(lambda access: workbench.create_workbench(store, access), None, PUBLIC), "/api/queue", {"who": "A"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"authorization": ""}, 401),
        ({"authorization": "Bearer wrong"}, 401),
        ({"authorization": "Bearer é".encode()}, 401),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"host": "[::1]:8765"}, 200),
        ({"host": "coding.example.org", "origin": PUBLIC}, 200),
        ({"host": "other.example.org"}, 400),
        ({"host": "127.0.0.1.example.org"}, 400),
        ({"host": "other.example.org@localhost"}, 400),
        ({"origin": "https://other.example.org"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_token_host_and_origin(server, headers, status):
    client, path, body = server
    assert client.post(path, json=body, headers=headers).status_code == status


def test_size_is_limited_whether_declared_or_not(server):
    client, path, _ = server
    for content in (b" " * 64_001, iter([b" " * 40_000] * 2)):
        response = client.post(path, content=content)
        assert (response.status_code, "64,000 bytes" in response.text) == (413, True)


@pytest.mark.parametrize(
    "content",
    [b"", b"Mrs Secret", b'{"text": ["Mrs Secret"]}', b'["Mrs Secret"]', b"\xff\xfe{", b"[" * 50_000, b"1" * 5000]
    + [rb'{"text": ["Mrs Secret \ud800"], "who": "\ud800"}', b'{"text": NaN, "who": NaN}'],
    ids=range(9),
)
def test_a_malformed_request_is_refused_without_being_quoted(server, content):
    client, path, _ = server
    response = client.post(path, content=content, headers={"content-type": "application/json"})
    assert response.status_code in (400, 422)
    assert response.json()["detail"] and "Secret" not in response.text


def test_the_page_is_public_uncached_and_kept_from_the_network(server):
    client, _, _ = server
    response = client.get("/", headers={"authorization": ""})
    assert (response.status_code, response.headers["cache-control"]) == (200, "no-store")
    assert response.headers["content-security-policy"].startswith("default-src 'none'")
    assert client.get("/static/%2e%2e/store.py").status_code == 404


def test_a_crash_logs_its_place_but_not_its_message(connect, store, add, monkeypatch, caplog):
    add()
    client = connect(lambda access: workbench.create_workbench(store, access))
    monkeypatch.setattr(workbench, "list_queue", lambda connection, filters, *_: {}[filters.search])
    response = client.post("/api/queue", json={"who": "A", "filters": {"search": "Secret"}})
    assert response.status_code == 500
    assert "KeyError" in caplog.text and "Secret" not in caplog.text + response.text


def test_nothing_goes_to_a_telemetry_provider_of_the_host(server, monkeypatch):
    client, path, body = server
    provider = MagicMock()
    for getter in ("trace.get_tracer_provider", "metrics.get_meter_provider", "get_logger_provider"):
        monkeypatch.setattr(f"fastapi.telemetry._asgi.{getter}", lambda: provider)
    assert client.post(path, json=body).status_code == 200
    assert client.post(path, json=["Secret"]).status_code == 422
    assert not provider.mock_calls


def test_a_ticket_works_once_and_is_no_token():
    access = Access({"t" * 20: None})
    ticket = access.issue_ticket("t" * 20)
    assert (access.holder(ticket), access.redeem(ticket), access.redeem(ticket)) == (None, "t" * 20, None)


def test_a_token_file_as_people_save_it(tmp_path):
    path = tmp_path / "tokens.txt"
    path.touch(0o600)
    path.write_bytes(f"\ufeff# Coders\r\n\r\n {'a' * 16}\tZoë  Li \r\n{'b' * 16}".encode())
    assert given_tokens(path) == {"a" * 16: "Zoë Li", "b" * 16: None}


@pytest.mark.parametrize(
    ("content", "mode", "problem"),
    [
        ("hunter2 Ann", 0o600, "line 1: the token comes first"),
        (f"{'hunter2' * 3} Ann\n{'hunter2' * 3} Bo", 0o600, "line 2: an earlier line"),
        ("# none", 0o600, "holds no tokens"),
        ("hunter2" * 3, 0o644, "chmod 600"),
    ],
)
def test_a_bad_token_file_is_refused_without_being_quoted(tmp_path, content, mode, problem):
    path = tmp_path / "tokens.txt"
    path.write_text(content)
    path.chmod(mode)
    with pytest.raises(ValueError, match=problem) as caught:
        given_tokens(path)
    assert "hunter2" not in str(caught.value)
