"""The stored graph: its file, and building it from edges that need not fit in memory."""
