import pytest
from cli.running import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
