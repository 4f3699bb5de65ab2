"""Learning from labels: hop features, the candidate models, scores, the verdict and the model file."""
