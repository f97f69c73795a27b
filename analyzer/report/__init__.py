"""Reports and baselines, made from results alone."""
