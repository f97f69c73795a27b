"""A timing-leakage verifier for 8-bit AVR."""
