import pytest

import mmf
from mmf.cli.commands.demo import SAMPLES
from mmf.formats.manifest import read_manifest


@pytest.fixture(scope="session")
def best():
    return mmf.Recognizer.load()


@pytest.fixture(scope="session", params=["paper", "best"])
def recognizer(request, best):
    return mmf.Recognizer(best.database, request.param)


@pytest.fixture(scope="session")
def clips(demo):
    return [each.open().mono() for each in demo]


@pytest.fixture(scope="session")
def texts(demo):
    return [each.text for each in demo]


@pytest.fixture(scope="session")
def commands():
    """The bundled synthetic commands, at 16 kHz: `aisle` and `turn` are in the robot's grammar, and `other` is not."""
    return {each.id: each for each in read_manifest(SAMPLES / "commands/manifest.csv")}
