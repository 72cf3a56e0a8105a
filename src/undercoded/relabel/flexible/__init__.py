"""The flexible family: a smooth log density ratio, with the classes' shapes left free."""
