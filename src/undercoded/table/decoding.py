"""The bytes of a user's text file, as UTF-8."""

from charset_normalizer import from_bytes

from undercoded.errors import UndercodedError


def as_utf8(content: bytes) -> bytes:
    """`content` in UTF-8 without a mark, from the first of three encodings in which it is valid."""
    # With no sample to judge, validity alone decides. The library judges samples as prose, and
    # would take a table of minus signs for Windows-1252, or one of degree signs for no text.
    decoded = from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if decoded is None:
        raise UndercodedError(
            "This is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8."
        )
    return content if decoded.encoding == "utf_8" and not decoded.bom else str(decoded).encode()
