"""Input classes and dudect's tests."""
