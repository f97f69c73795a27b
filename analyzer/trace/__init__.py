"""Running code: the native core and the simavr worker."""
