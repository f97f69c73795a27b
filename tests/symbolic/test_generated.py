"""No verdict on a random program is wrong, and nearly all are decided."""

import pytest
from symbolic.generated import BATCH, tally_of


@pytest.mark.parametrize(
    "seeds", [range(10), pytest.param(range(1000, 1250), marks=pytest.mark.slow)], ids=str
)
def test_verdicts_agree_with_a_run_of_every_secret(seeds, tmp_path):
    tally, programs = tally_of(seeds, tmp_path), BATCH * len(seeds)
    print(f"{programs} programs: {dict(tally.truths)}; decided: {dict(tally.decided)}")
    assert tally.wrong == []
    assert min(tally.decided["pipeline"], tally.decided["solver"]) >= 0.98 * programs, (
        tally.undecided
    )
    assert tally.decided["prover and oracle"] > tally.decided["prover"] > 0
    assert min(tally.truths[verdict] for verdict in ("proven", "balanced", "leak")) > programs / 20
