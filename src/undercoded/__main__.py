"""`python -m undercoded`."""

from undercoded.cli import program

if __name__ == "__main__":
    program()
