import io
import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pandas as pd
import pytest

from longsurv import api
from longsurv.cli.main import main
from support import PBC


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGSURV_HOME", str(tmp_path / "home"))
    yield
    fail_on_faults(tmp_path / "home")


@pytest.fixture(autouse=True, scope="session")
def _home_of_shared_fixtures(tmp_path_factory):
    os.environ["LONGSURV_HOME"] = str(home := tmp_path_factory.mktemp("home"))
    yield
    fail_on_faults(home)


def fail_on_faults(home):
    """A fault of ours becomes a message for the user, in whichever process it was, and must still fail the test."""
    log = home / "longsurv.log"
    assert not log.exists(), f"LongSurv met a fault of its own:\n{log.read_text()}"


@pytest.fixture
def take_log(tmp_path):
    """Returns the log's text and removes it, for a test that causes a fault on purpose."""

    def take():
        text = (log := tmp_path / "home" / "longsurv.log").read_text()
        log.unlink()
        return text

    return take


@pytest.fixture(scope="session")
def pbc_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "pbcseq.csv"
    path.write_bytes(api.example("pbcseq").content)
    return path


@pytest.fixture
def pbc():
    return pd.read_csv(io.BytesIO(api.example("pbcseq").content))


@pytest.fixture(scope="session")
def pbc_results(pbc_file):
    return api.fit(pbc_file, **PBC, landmarks="1,2,3,4,5", cuts="2,4,6,8", interval="visits")


@pytest.fixture
def longsurv(capsys):
    """Runs the command line, and returns its exit code and all that it printed."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, " ".join("".join(capsys.readouterr()).split())

    return run
