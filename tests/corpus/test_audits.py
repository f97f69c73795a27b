"""The audit suites, whose outside sources are not here: empty files stand in for them."""

import re
import shutil
from pathlib import Path

import pytest

from avrleak.spec.suite import load_suite

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["bearssl.toml", "openssh.toml"])
def test_an_audit_suite_loads_and_the_guide_lists_its_calls(tmp_path, name):
    suite = Path(shutil.copy(ROOT / "examples" / "audits" / name, tmp_path))
    (tmp_path / "inc").mkdir()
    for source in re.findall(r'"([\w/${}-]+\.c)"', suite.read_text()):
        for cipher in ("aes_ct", "aes_small"):
            path = tmp_path / source.replace("${aes}", cipher)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    names = {call.name for call in load_suite(suite).calls} - {"crypto_kem_sntrup761_enc"}
    guide = (ROOT / "docs" / "auditing.md").read_text()
    assert names and names <= set(re.findall(r"^\| `(\S+)` \|", guide, re.MULTILINE))
