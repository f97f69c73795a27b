"""What one use of the solver may spend."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    seconds: float = 60.0
    steps: int = 200_000  # instructions, over all paths
    memory_mb: int = 2048
