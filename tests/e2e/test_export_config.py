"""An exporter's entry gives away no secret, and cannot spoil Picket's own files."""
import signal

import pytest

from support.exporting import TOKEN, bed_fixture  # noqa: F401
from support.waiting import wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.users("root"), pytest.mark.host_only]


def refusal(bed):
    """Why picketd will not reload the configuration."""
    before = len(bed.logged().where(op="config-refused"))
    bed.installation.daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: len(bed.logged().where(op="config-refused")) > before, "the refusal")
    return bed.logged().where(op="config-refused")[-1]["detail"]


def test_the_tail_of_a_bare_url_is_not_quoted(bed):
    bed.start()
    bed.installation.configure("exporters: [{type: webhook, url: http://127.0.0.1:1/x?a=1,$tail}]",
                               tail=TOKEN)
    detail = refusal(bed)
    assert detail.endswith("a URL with a comma needs quotes") and TOKEN not in detail


def test_no_file_that_picketd_makes_can_be_exported_to(bed):
    bed.start({"type": "file", "name": "honest", "path": "audit.jsonl"})
    bed.deny("a")
    wait_for((bed.root / "checkpoint.json").exists, "a checkpoint")
    names = {path.name for path in bed.root.iterdir()} - {"token", "audit.jsonl"}
    for name in [*names, "audit/new", "exporters/honest", "audit/../audit.key"]:
        bed.configure({"type": "file", "path": name})
        assert "one of Picket's own files" in refusal(bed), name


@pytest.mark.parametrize("mode, warnings", [(0o600, 0), (0o640, 1), (0o604, 1)])
def test_a_secret_that_others_can_read_is_warned_of(bed, mode, warnings):
    files = {"token_file": TOKEN, "headers_file": "A: b", "key_file": "-----BEGIN PRIVATE KEY-----",
             "cert_file": "-----BEGIN CERTIFICATE-----", "ca_file": "-----BEGIN CERTIFICATE-----"}
    for name, text in files.items():
        bed.installation.write(name, text).chmod(mode)
    bed.start({"type": "webhook", "url": "https://127.0.0.1:1", **{name: name for name in files}})
    bed.wait_for_metric("sandboxes", 0)
    said = bed.installation.log()
    assert [said.count(f"chmod 600 {bed.root / name}") for name in files] == [warnings] * 3 + [0, 0]
