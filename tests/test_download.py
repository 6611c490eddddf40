"""Downloads, against a local server that misbehaves on cue."""

import hashlib
import socket

import pytest

from pipeline.data.download import RETRIES, Download
from pipeline.errors import UserError

CONTENT = b"the real file" * 1000
FAULTS = {"html": "checksum", "halfway": "Could not download", 404: "404", 429: "429", 503: "503"}


def download(url):
    return Download("things", url, {"a.zip": hashlib.sha256(CONTENT).hexdigest()})


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(server, fault):
    server.files["a.zip"], server.faults = CONTENT, [fault] * RETRIES
    [file] = download(server.url).fetch()
    assert file.read_bytes() == CONTENT


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_keeps_nothing_and_the_next_run_recovers(server, fault):
    server.files["a.zip"], server.faults = CONTENT, [fault] * (RETRIES + 1)
    with pytest.raises(UserError, match=FAULTS[fault]):
        download(server.url).fetch()
    assert [path for path in server.cache.rglob("*") if path.is_file()] == []
    assert download(server.url).fetch()[0].read_bytes() == CONTENT


def test_a_verified_file_is_not_fetched_again(server):
    server.files["a.zip"] = CONTENT
    first = download(server.url).fetch()
    server.files.clear()
    assert download(server.url).fetch() == first


@pytest.mark.usefixtures("server")
def test_with_no_network_the_message_says_which_files_to_put_where():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=r"a\.zip.*DIR/things and set FEWSHOT_DATA=DIR"):
            download(f"http://127.0.0.1:{deaf.getsockname()[1]}/").fetch()
