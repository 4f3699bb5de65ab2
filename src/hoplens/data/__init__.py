"""The one gate for input: features, labels and splits from whatever users hold, and the one join by id."""
