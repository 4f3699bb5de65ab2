"""Rounds on features that do not fit in memory: a slab of columns takes all its rounds alone."""
