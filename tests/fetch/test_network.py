import gzip
import io
import tarfile
import time

import pytest
from support.command import answer, contents, refusal, run
from support.github import Reply, json_reply
from support.github import refusal as refused
from support.repository import timing_path, timings

from etl.core import limits

TOKEN = "secret_token_1234"
NO_WAIT = "--max-wait", "0", "--timeout", "1"


def delivered(how):
    return lambda reply: reply._replace(delivery=how)


def cut(reply):
    return reply._replace(body=reply.body[: len(reply.body) // 2])


def altered(reply):
    return reply._replace(body=gzip.compress(gzip.decompress(reply.body).replace(b"rows", b"cols")))


def ended_early(reply):
    """A sound gzip stream around a tar that stops between two members."""
    data = gzip.decompress(reply.body)
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return reply._replace(body=gzip.compress(data[: archive.getmembers()[5].offset]))


TRANSIENT = {
    "500": ("/commits", refused(500)),
    "502 as HTML": ("/trees/", Reply(502, b"<html>")),
    "503 from the archive's host": ("/archive/", refused(503)),
    "reset": ("/trees/", Reply(delivery="reset")),
    "short body": ("/commits", delivered("short")),
    "trickling body": ("/trees/", delivered("trickle")),
    "trickling headers": ("/trees/", delivered("trickle headers")),
    "cut JSON": ("/trees/", cut),
    "other JSON": ("/commits", json_reply({"hello": 1})),
    "bad encoding": ("/commits", Reply(200, b"plain", {"Content-Encoding": "gzip"})),
    "cut archive": ("/archive/", cut),
    "archive without its trailer": (
        "/archive/",
        lambda reply: reply._replace(body=reply.body[:-4]),
    ),
}


@pytest.fixture
def expected(repo):
    run("ingest", "--source", repo, "--store", "expected")
    return contents("expected")


@pytest.mark.parametrize("fault", TRANSIENT)
def test_a_passing_fault_is_retried(github, expected, fault):
    github.fail(*TRANSIENT[fault], times=2)
    run("ingest", *NO_WAIT)
    assert contents() == expected
    first, *later = github.seen(TRANSIENT[fault][0])
    assert [request.path for request in later].count(first.path) == 2


@pytest.mark.parametrize("fault", TRANSIENT)
def test_a_lasting_fault_is_one_line_and_leaves_the_store_intact(repo, github, expected, fault):
    repo.commit({timing_path("New"): timings()})
    github.fail(*TRANSIENT[fault], times=20)
    impatient = "--max-wait", "0", "--timeout", "0.3"
    assert "cannot reach GitHub" in refusal("ingest", *impatient, "--store", "expected", code=75)
    assert contents("expected") == expected


@pytest.mark.parametrize("fault", [altered, ended_early])
def test_what_the_archive_lacks_or_alters_comes_as_blobs(github, expected, fault):
    github.fail("/archive/", fault)
    run("ingest")
    assert contents() == expected
    assert github.seen("/blobs/")


def test_files_that_gitattributes_drops_come_as_blobs(repo, github):
    repo.commit({".gitattributes": "results/** export-ignore\n"})
    run("ingest", "--ref", "main")
    assert len(github.seen("/blobs/")) == 2


def test_a_blob_that_does_not_match_its_id_is_never_used(github):
    github.fail("/archive/", altered)
    github.fail("/blobs/", Reply(body=b"other"), times=20)
    assert "does not match its blob id" in refusal("ingest", *NO_WAIT, code=75)
    assert contents() == {}


def test_a_truncated_tree_is_walked_or_refused(github, expected):
    github.most_tree_entries = 3
    run("ingest")
    assert contents() == expected
    github.most_tree_entries = 2
    assert "cannot list all" in refusal("ingest", "--store", "other")


def test_paged_history_of_a_renamed_repository(repo, github):
    for mean in (4.0, 5.0, 6.0, 7.0):
        repo.commit({timing_path("Beta"): timings(mean)})
    github.page_size, github.former_name = 2, "old/name"
    run("backfill", "--all", "--source", "old/name")
    run("backfill", "--all", "--source", repo, "--repo", "old/name", "--store", "expected")
    assert contents() == contents("expected")
    assert github.seen("&page=3")


def test_pages_in_a_circle_end(github):
    github.fail(
        "/commits", lambda r: r._replace(headers={"Link": '<commits>; rel="next"'}), times=9
    )
    assert "circle" in refusal("ingest")


def test_a_redirects_body_is_read_no_further_than_the_limit(github, expected, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 100_000)
    # Half of this body never comes, so reading to its end would fail.
    github.fail("/tarball/", lambda r: r._replace(body=bytes(10**6), delivery="short"), times=20)
    run("ingest", *NO_WAIT)
    assert contents() == expected


def test_redirects_in_a_circle_end(github):
    github.fail("/loop", Reply(302, headers={"Location": "/loop"}), times=20)
    assert "redirected" in refusal("ingest", "--api-url", f"{github.url}/loop")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (refused(401, "Bad credentials"), "Check GITHUB_TOKEN"),
        (refused(403, "Resource not accessible"), "403 Resource not accessible"),
        (refused(404), "no repository"),
        (refused(409), "empty"),
        (refused(410, "Unsupported version"), "410 Unsupported version"),
    ],
)
def test_a_final_refusal_is_not_retried(github, reply, message):
    github.fail("", reply, times=9)
    assert message in refusal("ingest")
    assert len(github.requests) == 1


def test_an_unknown_ref(github):
    assert "no branch, tag or commit 'nope'" in refusal("ingest", "--ref", "nope")


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize("limit", ["hourly", "secondary"])
def test_a_short_rate_limit_is_waited_out(github, expected, sleeps, status, limit):
    hourly = {"x_ratelimit_remaining": 0, "x_ratelimit_reset": int(time.time()) + 2}
    github.fail("/trees/", refused(status, **hourly if limit == "hourly" else {"retry_after": 1}))
    assert "Waiting" in run("ingest").stderr
    assert len(sleeps) == 1
    assert contents() == expected


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize(
    "details",
    [
        {"x_ratelimit_remaining": 0, "x_ratelimit_reset": int(time.time()) + 9000},
        {"retry_after": 600},
        {"message": "You have exceeded a secondary rate limit"},
    ],
    ids=["hourly", "retry-after", "secondary"],
)
def test_a_long_rate_limit_says_when_to_come_back(github, status, details):
    github.fail("/trees/", refused(status, **details))
    assert "Come back at 2" in refusal("ingest", "--max-wait", "59", code=75)
    assert len(github.seen("/trees/")) == 1


def test_waits_add_up_against_the_most_allowed(github):
    github.fail("/commits", refused(429, retry_after=1), times=9)
    run("ingest", "--max-wait", "1.5", code=75)
    assert len(github.requests) == 2


@pytest.mark.parametrize("variable", ["GITHUB_TOKEN", "GH_TOKEN"])
def test_the_token_reaches_only_the_apis_origin(repo, github, variable):
    repo.commit({timing_path("Beta"): timings()})
    github.page_size = 1

    def elsewhere(reply):
        return reply._replace(
            headers={"Link": reply.headers["Link"].replace(github.url, github.downloads)}
        )

    github.fail("&path=", elsewhere)
    run("ingest", env={variable: f"{TOKEN}\n"})
    sent = {(request.server, request.headers.get("authorization")) for request in github.requests}
    assert sent == {("api", f"Bearer {TOKEN}"), ("downloads", None)}
    assert [request.server for request in github.seen("&page=2")] == ["downloads"]
    assert github.requests[0].headers["x-github-api-version"] == "2022-11-28"


@pytest.mark.parametrize(
    ("token", "reply"),
    [
        (TOKEN, refused(401, f"Bad token {TOKEN}")),
        (TOKEN, refused(500, TOKEN)),
        (TOKEN, Reply(200, b"", {f"bad header {TOKEN}": "x"})),
        (TOKEN, json_reply([{"sha": "0" * 40, "commit": {"committer": {"date": TOKEN}}}])),
        (f"{TOKEN}\nmore", Reply()),
    ],
)
def test_the_token_appears_in_no_output(github, token, reply):
    github.fail("", reply, times=9)
    done = run("ingest", "--debug", *NO_WAIT, code=None, env={"GITHUB_TOKEN": token})
    assert done.returncode in (1, 75)
    assert "Traceback" in done.stderr
    assert TOKEN not in done.stdout + done.stderr


def test_a_commit_may_lack_its_authors_date(repo, github):
    github.add(repo.path, "example/undated").has_author_dates = False
    assert answer("ingest", "--source", "example/undated")["counts"]["passed"] == 6
