"""Results as figures and HTML."""
