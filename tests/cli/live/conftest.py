import pytest

from harness import require
from pyroscope import Pyroscope


@pytest.fixture
def server(sprof):
    require("protoc")
    sprof.env = {name: value for name, value in sprof.env.items() if "proxy" not in name.lower()}
    server = Pyroscope()
    yield server
    server.closing.set()
