import pytest
from check.cells import decider


@pytest.fixture
def decide(tmp_path):
    return decider(tmp_path)
