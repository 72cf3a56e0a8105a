"""The Bayesian positive-unlabelled mixture, and what follows from its posterior."""
