"""The page: Python computes every value, and the modules in static/ draw them."""
