import pytest
from targets import STRICT, Target, build, running_in, soon

import valfw


@pytest.fixture(scope="session")
def runner(tmp_path_factory):
    return build(tmp_path_factory.mktemp("plain"), "cc", "-std=c99", *STRICT)


@pytest.fixture
def target(tmp_path):
    """Starts a command as a backend. Nothing may be left running once that is disconnected."""
    backends = []

    def start(*command, **options):
        backends.append(valfw.RemoteBackend("mine", command, **options))
        return Target(tmp_path, backends[-1])

    yield start
    for backend in backends:
        backend._disconnect()
    assert soon(lambda: not running_in(tmp_path))
