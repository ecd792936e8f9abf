"""The console's languages, and how it writes times and numbers.

Pages are written in English. `text/<code>.toml` has a language's `labels` for the engine's own
terms, and its `phrases` for the English ones.
"""

import tomllib
from datetime import UTC, datetime
from pathlib import Path

from flask import Flask, g, request

from operator_ui.backend import backend

LANGUAGES = {
    path.stem: tomllib.loads(path.read_text("utf-8"))
    for path in sorted((Path(__file__).parent / "text").glob("*.toml"))
}


def _choose() -> None:
    """The user's choice, else the browser's, else the directory's."""
    wanted = [code[:2].lower() for code in request.accept_languages.values()]
    wanted = [request.cookies.get("language", ""), *wanted, backend.directory.language.code]
    g.language = next((code for code in wanted if code in LANGUAGES), "en")


def language() -> str:
    return str(g.language)


def _(phrase: str, **values: object) -> str:
    text: str = LANGUAGES[language()].get("phrases", {}).get(phrase, phrase)
    return text.format(**values)


def label(term: str) -> str:
    return str(LANGUAGES[language()]["labels"].get(term, term))


def number(value: float, decimals: int = 0) -> str:
    marks = str.maketrans(",.", LANGUAGES[language()]["number_marks"])
    return f"{value:,.{decimals}f}".translate(marks)


def percent(share: float, decimals: int = 0) -> str:
    return f"{number(100 * share, decimals)}%"


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes}:{rest:02}"


def local(moment: datetime) -> datetime:
    """SQLite gives our times back without their zone, which is UTC."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(backend.settings.zone)


def when(moment: datetime) -> str:
    return f"{local(moment):%Y-%m-%d %H:%M}"


def install(app: Flask) -> None:
    app.before_request(_choose)
    app.jinja_env.globals.update(_=_, language=language, languages=LANGUAGES)
    app.jinja_env.filters.update({f.__name__: f for f in (label, number, percent, clock, when)})
