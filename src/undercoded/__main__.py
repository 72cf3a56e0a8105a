"""`python -m undercoded`."""

from undercoded.cli import main

if __name__ == "__main__":
    main()
