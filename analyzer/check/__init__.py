"""From one cell to one result, and from a suite to a report."""
