"""Answers the native prover's local questions."""

from ..trace.terms import Answer, Listing
from .budget import Budget


class Oracle:
    def __init__(self, budget: Budget) -> None:
        self.exhausted = False

    def __call__(self, listing: Listing) -> Answer:
        return None
