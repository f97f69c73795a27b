"""The compiler catalogue, as data."""
