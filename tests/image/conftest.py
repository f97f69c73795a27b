import pytest
from image.programs import FIRMWARE, link


@pytest.fixture(scope="session")
def firmware(tmp_path_factory):
    return link(tmp_path_factory.mktemp("firmware"), FIRMWARE, mcu="atmega328p")
