"""The immutable graph, its ids, and building it from edges."""
