"""The page in other hosts than Chromium. `make test-firefox` and `make test-jupyter` run these; CI does not."""
