"""What the rounds do to a graph: where they end, how fast they blur, when to stop, and why."""
