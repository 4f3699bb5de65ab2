"""Formats that hold a whole graph, each read by the library that maintains a reader for it."""
