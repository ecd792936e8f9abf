"""A sample directory, and one synthetic caller who asks it for a number."""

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
