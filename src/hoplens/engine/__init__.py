"""The only place where the rule is written: its kernel, its coefficients and its rounds."""
