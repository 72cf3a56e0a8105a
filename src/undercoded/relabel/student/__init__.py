"""The t family: a multivariate t for each class and stratum."""
