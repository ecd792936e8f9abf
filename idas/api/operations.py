"""What the API does. Each operation's annotations and docstring describe it to OpenAPI."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from msgspec import UNSET
from msgspec.structs import asdict

from acoustic.audio import RATE, decode_audio
from idas.api.messages import (
    Columns,
    Entry,
    Found,
    Place,
    Query,
    Recognized,
    Request,
    Routed,
    Saved,
    Speech,
)
from idas.directory import editing
from idas.directory.directory import Directory
from idas.directory.listing import Listing
from idas.recognition.recognizer import Recognizer
from idas.recognition.vocabulary import Vocabulary

if TYPE_CHECKING:
    from idas.routing.router import Router


class AbsentError(LookupError):
    pass


@dataclass(frozen=True)
class Engine:
    directory: Directory
    recognizer: Recognizer
    router: "Router | None"
    who: str


def recognize(engine: Engine, body: Speech) -> Recognized:
    """Pick the name that a recording says, or spells."""
    audio, recognizer = (decode_audio(body.audio), RATE), engine.recognizer
    if not isinstance(body.among, str):
        names = Vocabulary(body.among, recognizer.language.code)
    elif len(index := engine.directory.index(body.among)):
        names = index.vocabulary
    else:
        return Recognized([], False)
    result = (recognizer.spell if body.spelled else recognizer.recognize)(audio, names, body.top)
    return Recognized(result.candidates, result.accepted)


def lookup(engine: Engine, query: Query) -> Found:
    """Find listings by one name or more: exact matches, then nicknames, sound-alikes and slips."""
    asked = asdict(query)
    found = engine.directory.matches(asked, asked.pop("limit"))
    return Found([Entry(*pair) for pair in found.items()])


def read_listing(engine: Engine, path: Place) -> Entry:
    """One listing, as the public may see it."""
    for listing in engine.directory.with_ids([path.id]):
        return Entry(path.id, listing)
    raise AbsentError("there is no such listing")


def _listed(engine: Engine, path: Place) -> editing.Entry:
    """No token can tell an unlisted listing from none, nor list it again."""
    if not (entry := editing.entry(engine.directory, path.id)) or entry.listing.unlisted:
        raise AbsentError("there is no such listing")
    return entry


def _given(columns: Any) -> dict[str, Any]:
    given = {name: value for name, value in asdict(columns).items() if value is not UNSET}
    # Or a token could give consent, and then read a number that it did not know.
    if given.get("private_consent") and not given.get("private_phone"):
        raise ValueError("private_consent must come with the private_phone that it is for")
    return {"private_consent": False, **given} if "private_phone" in given else given


def add_listing(engine: Engine, body: Columns) -> Saved:  # type: ignore[valid-type]
    """Add a listing, by the rules of an import."""
    return Saved(editing.save(engine.directory, Listing(**_given(body)), engine.who, None))


def change_listing(engine: Engine, path: Place, body: Columns) -> Saved:  # type: ignore[valid-type]
    """Change some columns of a listing. Once it is unlisted, only a supervisor can reach it."""
    entry = _listed(engine, path)
    changed = replace(entry.listing, **_given(body))
    return Saved(editing.save(engine.directory, changed, engine.who, (entry.id, entry.version)))


def remove_listing(engine: Engine, path: Place) -> Saved:
    """Remove a listing. `idas undo` brings it back."""
    entry = _listed(engine, path)
    editing.remove(engine.directory, engine.who, (entry.id, entry.version))
    return Saved(entry.id)


def route(engine: Engine, body: Request) -> Routed:
    """The route for a sentence or a recording; null if none fits."""
    if not engine.router:
        raise AbsentError("this service has no [routing] in its settings")
    if body.text and body.audio is not UNSET:
        raise ValueError("give either text or audio")
    said = body.text if body.audio is UNSET else (decode_audio(body.audio), RATE)
    decision = engine.router.route(said)
    return Routed(decision.route, decision.confidence)


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    run: Callable[..., object]
    edits: bool = False


OPERATIONS = (
    Operation("POST", "/recognize", recognize),
    Operation("GET", "/listings", lookup),
    Operation("POST", "/listings", add_listing, edits=True),
    Operation("GET", "/listings/{id}", read_listing),
    Operation("PATCH", "/listings/{id}", change_listing, edits=True),
    Operation("DELETE", "/listings/{id}", remove_listing, edits=True),
    Operation("POST", "/route", route),
)
