import pytest
from sntrup import fixtures
from sntrup.model import SCHEMES, Stream
from sntrup.published import known_answers


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.name)
def test_the_model_gives_the_known_answers(scheme):
    answers = known_answers(scheme)
    # The last case of sntrup653 draws g twice.
    for case in answers["cases"][0], answers["cases"][-1]:
        assert scheme.keygen(Stream(case["keygen_random"])) == (case["pk"], case["sk"])
        assert scheme.encap(case["pk"], Stream(case["encap_random"])) == (case["ct"], case["ss"])
        for sent in case, *case["rejections"]:
            assert scheme.decap(sent["ct"], case["sk"]) == sent["ss"]
    case = answers["out_of_range_pk"]
    assert scheme.encap(case["pk"], Stream(case["encap_random"])) == (case["ct"], case["ss"])


def test_the_suite_expects_what_the_model_computes():
    for name, text in fixtures.files().items():
        assert (fixtures.LIBRARY / name).read_text() == text, name
