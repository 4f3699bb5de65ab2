"""The candidate models. `table.py` lists them; each other file is one kind of learner."""
