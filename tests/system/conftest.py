import pytest

from harness import Daemon


@pytest.fixture
def daemon(tmp_path):
    with Daemon(tmp_path) as started:
        yield started


@pytest.fixture
def shared_daemon(tmp_path):
    """One that wants tokens."""
    with Daemon(tmp_path, "--socket", tmp_path / "socket") as started:
        yield started
