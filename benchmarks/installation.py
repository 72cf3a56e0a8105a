"""Install the committed code as a stranger would, and run the demo from a read-only folder.

    python -m benchmarks.installation [--pythons 3.11 3.13] [--sources wheel git] [--oldest]

It needs uv. Each environment is fresh, outside the checkout, and has no extras. The first demo
under each Python compiles the kernels. `--oldest` takes each dependency at its lower bound.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import print_table, run

CHECKOUT = Path(__file__).parents[1]


def requirements(folder: Path) -> dict[str, str]:
    """What to install, by source. The wheel too is built from the last commit."""
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, folder / "clone"], check=True)
    uv("build", "--wheel", "--out-dir", folder, folder / "clone")
    shutil.rmtree(folder / "clone")
    return {"wheel": str(next(folder.glob("*.whl"))), "git": f"git+{CHECKOUT.as_uri()}"}


def uv(*arguments: object) -> None:
    subprocess.run(["uv", "--quiet", "--no-config", *map(str, arguments)], check=True)


def install(python: str, requirement: str, oldest: bool, environment: Path) -> None:
    uv("venv", "--no-project", "--python", python, environment)
    # Copies, since changing the mode of a link would change the file in uv's cache.
    options = ["--python", environment, "--link-mode", "copy"]
    if oldest:
        options += ["--resolution", "lowest-direct", "--only-binary", ":all:"]
        options += ["--requirements", CHECKOUT / "pyproject.toml"]
    uv("pip", "install", *options, requirement)
    # As if one install had served both sources: numba goes by the times of the files.
    for path in environment.glob("lib/*/site-packages/undercoded/**/*.py"):
        os.utime(path, (1e9, 1e9))


def unprivileged(command: Sequence[object]) -> list[object]:
    """Root may write anywhere, unless it gives up that right."""
    as_anyone = "setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"
    return [*(as_anyone if os.geteuid() == 0 else ()), *command]


def try_demo(environment: Path, folder: Path) -> list[object]:
    home = Path(tempfile.mkdtemp(dir=folder))
    variables = {"PATH": os.defpath, "HOME": str(home), "NUMBA_CACHE_DIR": str(folder / "kernels")}
    subprocess.run(["chmod", "-R", "a-w", environment], check=True)
    try:
        touch = unprivileged(["touch", environment / "probe"])
        if not subprocess.run(touch, capture_output=True, check=False).returncode:
            raise SystemExit(f"{environment} could not be made read-only.")
        demo = unprivileged([environment / "bin" / "undercoded", "demo", "--out", "results"])
        usage = run(*demo, cwd=home, env=variables)
    finally:
        subprocess.run(["chmod", "-R", "u+w", environment], check=True)
    shareable = home / "results" / "shareable"
    report = (shareable / "report.html").read_text(encoding="utf-8")
    if "</html>" not in report:
        raise SystemExit("The demo's report is incomplete.")
    prevalence = json.loads((shareable / "summary.json").read_text())["prevalence"]["mean"]
    return [usage.wall, usage.cpu, len(report) // 1000, prevalence]


def trials(options: argparse.Namespace, folder: Path) -> Iterator[list[object]]:
    sources, environment = requirements(folder), folder / "environment"
    for python in options.pythons:
        for source in options.sources:
            install(python, sources[source], options.oldest, environment)
            version = subprocess.check_output([environment / "bin" / "python", "-V"], text=True)
            yield [version.split()[1], source, *try_demo(environment, folder)]
            shutil.rmtree(environment)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pythons", nargs="+", default=["3.11", "3.13"], help="versions or paths")
    parser.add_argument("--sources", nargs="+", choices=["wheel", "git"], default=["wheel", "git"])
    parser.add_argument("--oldest", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        header = "Python", "From", "Demo, s", "CPU s", "Report, kB", "Prevalence"
        print_table(header, trials(options, Path(folder)))


if __name__ == "__main__":
    main()
