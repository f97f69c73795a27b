"""The numbers that the library and its suite carry are the ones that the model calculates."""

import hashlib

import pytest
from ntruencrypt import answers, fixtures, host, model, sampling

OPERATIONS = ("keygen", "encrypt", "decrypt")


def test_the_fixtures_come_from_their_seeds():
    stored = {path.name: path.read_bytes() for path in fixtures.FOLDER.iterdir()}
    assert stored == dict(fixtures.all_files())


@pytest.mark.parametrize("name", model.SETS)
def test_candidate_counts_are_the_fewest_that_are_safe(name):
    p = model.SETS[name]
    assert p.shaped_candidates == sampling.candidates(p.n, p.c, [2 * d for d in p.df])
    assert p.g_candidates == sampling.candidates(p.n, p.c, [2 * p.dg + 1])
    assert p.mask_candidates == sampling.mask_bytes(p.n)


def test_the_count_for_a_fair_coin():
    # One head is missing from n tosses with chance 2^-n, and one of two with (n + 1) / 2^n.
    assert sampling.draws_needed([0.5]) == 129
    assert sampling.draws_needed([0.5, 0.5]) == 136


def test_every_call_has_an_answer_and_a_verdict():
    for call in host.suite_calls().values():
        assert call.expect, call.name
        assert call.examples[0].outputs or len({e.returns for e in call.examples}) > 1, call.name


def test_kernel_examples_are_what_the_model_gives():
    for call in host.suite_calls().values():
        name, _, kernel = call.name.split("/")
        if kernel in OPERATIONS:
            continue
        for example in call.examples:
            answer = getattr(answers, kernel)(model.SETS[name], **example.inputs)
            assert example.returns == answer.pop("returns", None), call.name
            assert example.outputs.keys() == answer.keys(), call.name
            for buffer, expected in example.outputs.items():
                digest = expected.sha256 or hashlib.sha256(expected.content).digest()
                assert digest == hashlib.sha256(answer[buffer]).digest(), call.name
