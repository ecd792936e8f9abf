"""Sample directories, each with a synthetic caller."""

import csv
import tomllib
from pathlib import Path

FOLDER = Path(__file__).parent
LISTINGS = 5000
SPOKEN = ("city", "surname", "first_name")


def wanted(language: str) -> dict[str, str]:
    return tomllib.loads((FOLDER / language / "caller.toml").read_text("utf-8"))


def recordings(language: str) -> dict[str, Path]:
    return {item: FOLDER / language / f"{item}.flac" for item in SPOKEN}


def build_directory(folder: Path, language: str) -> Path:
    """Make the sample database in `folder`, and return its path."""
    from idas.directory.generator import HEADER, generate
    from idas.directory.imports import import_files

    own = wanted(language)
    others = (
        dict(zip(HEADER, row, strict=True))
        for row in generate(FOLDER / language, LISTINGS - 1, language)
    )
    with (folder / "listings.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, HEADER)
        writer.writeheader()
        writer.writerows(
            [own, *(row for row in others if any(row[item] != own[item] for item in SPOKEN))]
        )
    import_files([folder / "listings.csv"], folder / "demo.db", language)
    return folder / "demo.db"


def requests(language: str) -> dict[Path, str]:
    """The recordings of what the switchboard's caller says, with their words."""
    said = tomllib.loads((FOLDER / language / "switchboard.toml").read_text("utf-8"))["requests"]
    return {FOLDER / language / f"request-{n}.flac": text for n, text in enumerate(said, 1)}


def build_staff(folder: Path, language: str) -> Path:
    """Make the switchboard's sample database in `folder`, and return its path."""
    from idas.directory.imports import import_files

    import_files([FOLDER / language / "staff.csv"], folder / "staff.db", language)
    return folder / "staff.db"
