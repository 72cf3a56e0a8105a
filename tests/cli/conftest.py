import pytest

from undercoded.cli import main


@pytest.fixture
def refused(capsys):
    """Run a command that must stop with one line, and return that line."""

    def refused(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        assert stop.value.code
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refused
