"""Files to graphs and features, and results to files."""
