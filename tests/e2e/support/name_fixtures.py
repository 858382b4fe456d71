"""The fixtures that give a test name servers. A conftest.py imports both."""
import pytest

from .names import FIRST, SECOND, Dnsmasq, Names


@pytest.fixture(scope="session")
def name_servers():
    with Dnsmasq(FIRST) as first, Dnsmasq(*SECOND) as second:
        yield first, second


@pytest.fixture
def names(name_servers):
    with Names(*name_servers) as names:
        yield names
