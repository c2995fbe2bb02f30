"""Two groups measured over time: when they differ, and by how much."""
