"""Workers, the machine's limits, safe writes, progress and errors."""
