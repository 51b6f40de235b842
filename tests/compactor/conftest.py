import pytest

from support.model_server import model_server


@pytest.fixture
def model():
    with model_server() as server:
        yield server
