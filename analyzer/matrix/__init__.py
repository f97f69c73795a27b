"""Many cells to one report: planning, caching, and running here or on a cluster."""
