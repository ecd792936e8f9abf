"""A report: one HTML file, with its pictures inside it."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Template
from matplotlib.figure import Figure

_PAGE = Path(__file__).with_suffix(".html")
_DOTS, _PIXELS = 130, 90  # For each inch: in the picture, and on the page.


class Report:
    def __init__(self, title: str) -> None:
        self._title, self._blocks = title, list[dict[str, Any]]()

    def heading(self, text: str, level: int = 2) -> None:
        self._blocks.append({"heading": text, "level": level})

    def text(self, text: str) -> None:
        self._blocks.append({"text": text})

    def table(self, rows: Sequence[Mapping[str, object]], folded: str = "") -> None:
        """With `folded`, it shows only that line until it is opened."""
        self._blocks.append({"rows": rows, "folded": folded})

    def picture(self, figure: Figure, alt: str) -> None:
        figure.savefig(stream := io.BytesIO(), format="png", dpi=_DOTS)
        png = base64.b64encode(stream.getvalue()).decode()
        self._blocks.append(
            {"png": png, "alt": alt, "width": round(figure.get_figwidth() * _PIXELS)}
        )

    def save(self, path: Path) -> None:
        page = Template(
            _PAGE.read_text("utf-8"), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page.render(title=self._title, blocks=self._blocks), "utf-8")
