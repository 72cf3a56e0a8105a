"""The errors that a user can mend, each told in one sentence."""


class UndercodedError(ValueError):
    """Input that cannot be used. The message names the cause and what to do next."""
