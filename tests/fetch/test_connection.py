"""Exit 75 means that waiting helps: certificates, proxies, back-off and tokens."""

import re
import ssl
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest
import trustme
from support.command import contents, refusal, run
from support.connection import Front, HangsUp, Proxy
from support.github import Reply
from support.github import refusal as refused

from etl.fetch.api import Api

NO_WAIT = "--max-wait", "0"
USER, PASSWORD = "someone", "secret_password"
SECONDARY = refused(403, "You have exceeded a secondary rate limit")


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def authority(tmp_path, monkeypatch):
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return trusted


@pytest.fixture
def secure(github, authority, start, monkeypatch):
    """The API behind a good certificate."""
    api, downloads = (
        start(Front(url, authority.issue_cert("127.0.0.1")))
        for url in (github.url, github.downloads)
    )
    github.url, github.downloads = api.url, downloads.url
    monkeypatch.setenv("KBETL_API_URL", api.url)
    return api


def stranger():
    return trustme.CA().issue_cert("127.0.0.1")


def through(proxy):
    return {"ALL_PROXY": proxy.url.replace("//", f"//{USER}:{PASSWORD}@")}


def test_a_trusted_certificate_and_a_willing_proxy(secure, start):
    proxy = start(Proxy(200))
    run("ingest", env=through(proxy))
    assert contents()
    assert proxy.connections == 2


@pytest.mark.parametrize("fault", ["unable to get local issuer", "mismatch", "expired"])
def test_a_bad_certificate_is_final(github, authority, start, fault):
    past = {"not_before": datetime(2001, 1, 1), "not_after": datetime(2002, 1, 1)}
    certificate = {
        "unable to get local issuer": stranger(),
        "mismatch": authority.issue_cert("other.invalid"),
        "expired": authority.issue_cert("127.0.0.1", **past),
    }[fault]
    api = start(Front(github.url, certificate))
    line = refusal("ingest", "--api-url", api.url)
    assert f"certificate of {api.host} " in line
    assert fault in line
    assert "SSL_CERT_FILE" in line
    assert api.connections == 1


def test_the_usual_authorities_do_not_vouch_for_a_stranger(github, start, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    api = start(Front(github.url, stranger()))
    assert "unable to get local issuer" in refusal("ingest", "--api-url", api.url)


@pytest.mark.parametrize("proxied", [False, True])
def test_a_bad_certificate_of_the_download_host_names_it(github, secure, start, proxied):
    downloads = start(Front(github.downloads, stranger()))
    github.downloads = downloads.url
    line = refusal("ingest", env=through(start(Proxy(200))) if proxied else {})
    assert f"certificate of {downloads.host} " in line
    assert downloads.connections == 1


def test_a_redirect_from_https_to_http_is_refused(github, secure, start):
    plain = start(Proxy(400))
    github.downloads = plain.url
    assert "not https" in refusal("ingest")
    assert plain.connections == 0


def test_a_bad_certificate_of_the_proxy_names_it(secure, start):
    proxy = start(Proxy(200, stranger()))
    assert f"certificate of the proxy {proxy.host} " in refusal("ingest", env=through(proxy))
    assert proxy.connections == 1


def test_https_to_a_server_without_tls_is_final(start):
    plain = start(Proxy(400))
    line = refusal("ingest", "--api-url", f"https://{plain.host}")
    assert f"cannot agree on TLS with {plain.host} " in line
    assert plain.connections == 1


def test_a_handshake_that_is_cut_off_is_retried(start):
    server = start(HangsUp())
    refusal("ingest", *NO_WAIT, "--api-url", f"https://{server.host}", code=75)
    assert server.connections == 5


def test_a_server_with_no_cipher_in_common_is_final(secure):
    secure.tls.maximum_version = ssl.TLSVersion.TLSv1_2
    secure.tls.set_ciphers("aRSA")
    assert "HANDSHAKE_FAILURE" in refusal("ingest")
    assert secure.connections == 1


@pytest.mark.parametrize(
    ("scheme", "status"), [("http", 407), *(("https", n) for n in (407, 403, 405, 302, 501))]
)
def test_a_proxys_refusal_is_final(secure, start, scheme, status):
    proxy = start(Proxy(status, reason=f"No {USER}:{PASSWORD}"))
    url = f"{scheme}://{secure.host}"
    said = run("ingest", "--api-url", url, "--debug", code=1, env=through(proxy)).stderr
    assert re.search(
        f"The proxy {proxy.host} answered {status} .* {secure.host}. .*HTTPS_PROXY", said
    )
    assert USER not in said
    assert PASSWORD not in said
    assert proxy.connections == 1


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("status", [408, 502, 503])
def test_a_proxys_passing_fault_is_retried(secure, start, scheme, status):
    proxy = start(Proxy(status))
    url = f"{scheme}://{secure.host}"
    assert str(status) in refusal("ingest", *NO_WAIT, "--api-url", url, code=75, env=through(proxy))
    assert proxy.connections == 5


@pytest.mark.parametrize("address", ["ftp://{}:{}@127.0.0.1", "http://{}:{}/@127.0.0.1"])
def test_an_unusable_proxy_address_is_not_quoted(github, address):
    line = refusal("ingest", env={"HTTP_PROXY": address.format(USER, PASSWORD)})
    assert "HTTP_PROXY" in line
    assert USER not in line
    assert PASSWORD not in line


def test_a_network_that_wants_a_login_is_final(github):
    github.fail("", Reply(511), times=9)
    assert "511" in refusal("ingest")
    assert len(github.requests) == 1


def test_secondary_limits_double_the_wait_until_an_answer_comes(github, sleeps):
    github.fail("/commits", SECONDARY)
    github.fail("/commits", refused(429, retry_after=7))
    github.fail("/commits", refused(429), times=2)
    github.fail("/trees/", SECONDARY)
    run("ingest", "--max-wait", "999")
    assert sleeps == [60, 7, 120, 240, 60]


def test_doubled_waits_stay_within_the_most_allowed(github, sleeps):
    github.fail("", SECONDARY, times=9)
    before = time.time()
    done = run("ingest", "--max-wait", "419", code=75)
    assert sleeps == [60, 120]
    back = datetime.fromisoformat(re.search(r"Come back at (\S+Z)", done.stderr)[1])
    assert before + 240 <= back.astimezone(UTC).timestamp() <= time.time() + 241


@pytest.mark.parametrize(
    ("tokens", "named"),
    [
        ({}, "GITHUB_TOKEN"),
        ({"GITHUB_TOKEN": "first"}, "GITHUB_TOKEN"),
        ({"GH_TOKEN": "second"}, "GH_TOKEN"),
        ({"GITHUB_TOKEN": "first", "GH_TOKEN": "second"}, "GITHUB_TOKEN"),
        ({"GITHUB_TOKEN": " ", "GH_TOKEN": "second"}, "GH_TOKEN"),
    ],
)
def test_a_401_names_the_variable_that_was_used(github, tokens, named):
    github.fail("", refused(401, "Bad credentials"))
    assert refusal("ingest", env=tokens).endswith(f"Bad credentials. Check {named}.")
    sent = github.requests[0].headers.get("authorization")
    assert sent == (f"Bearer {tokens[named]}" if tokens else None)


def test_a_401_from_the_download_host_blames_no_token(github):
    github.fail("/archive/", refused(401))
    line = refusal("ingest", env={"GH_TOKEN": "second"})
    assert github.downloads.removeprefix("http://") in line
    assert "TOKEN" not in line


@pytest.mark.parametrize("variable", [None, "GITHUB_TOKEN", "GH_TOKEN"])
def test_a_token_is_asked_for_only_if_there_is_none(github, monkeypatch, variable):
    if variable:
        monkeypatch.setenv(variable, "first")
    github.remaining = 0
    assert ("TOKEN" in refusal("ingest", code=75)) is (variable is None)
    with closing(Api(github.url, 0, 1, print)) as api:
        assert api.has_token is (variable is not None)
