"""Tools for working on hoplens."""
