"""Keys with a passphrase, at minisign's own strength, pass between the two programs."""
import pytest

from support.bundles import Team, minisign, picket_bundle

TYPED = "made up, with spaces and é\n"


@pytest.mark.parametrize("maker", ["picket", "minisign"])
def test_both_programs_open_a_key_that_either_locked(monkeypatch, maker):
    team = Team()
    monkeypatch.chdir(team.root)
    (team.root / "prod.tar").write_bytes(team.build(1))
    if maker == "picket":
        picket_bundle("keygen", "--passphrase-file=-", "k", input=TYPED)
    else:
        minisign("-G", "-p", "k.pub", "-s", "k.key", input=2 * TYPED)

    sign = ["sign", "--key", "k.key", "--passphrase-file=-", "prod.tar"]
    assert "passphrase is wrong" in picket_bundle(*sign, input="another\n", status=1).stderr
    picket_bundle(*sign, input=TYPED)
    minisign("-V", "-p", "k.pub", "-m", "prod.tar")
    minisign("-S", "-s", "k.key", "-m", "prod.tar", "-x", "theirs", input=TYPED)
    picket_bundle("verify", "--key", "k.pub", "--signature", "theirs", "prod.tar")
