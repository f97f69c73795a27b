"""Small cases with known verdicts."""
