"""The built-in subjects: C libraries with their suites."""
