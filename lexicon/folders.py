"""Where languages are kept: ours in the package, and a site's own in a folder beside its data."""

import os
from pathlib import Path

from platformdirs import user_data_path

DATA = Path(__file__).parent / "data"


def own_languages() -> Path:
    return Path(os.environ.get("IDAS_LANGUAGES") or user_data_path("idas") / "languages")


def folders() -> dict[str, Path]:
    """By each language's code."""
    found = (path for root in (own_languages(), DATA) for path in root.glob("*/language.toml"))
    return dict(sorted({path.parent.name: path.parent for path in found}.items()))
