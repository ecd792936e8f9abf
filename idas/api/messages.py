"""What is sent and answered. These types both check requests and make the OpenAPI description."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, defstruct

from idas.directory.directory import LONGEST_QUERY, MOST_RESULTS
from idas.directory.listing import COLUMNS, FLAGS, Listing
from idas.recognition.results import Candidate

MOST_NAMES, LONGEST_TEXT = 20_000, 2000
Name = Annotated[str, Meta(max_length=LONGEST_QUERY, pattern=r"^[^\x00]*$")]
Audio = Annotated[bytes, Meta(description="A sound file of up to 30 s, such as WAV or FLAC")]


class _Request(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Failure(Struct):
    error: str


class Speech(_Request):
    audio: Audio
    among: Annotated[
        Literal["city", "surname", "first_name", "company"]
        | Annotated[list[Name], Meta(min_length=1, max_length=MOST_NAMES)],
        Meta(description="One of the directory's lists, or names of your own"),
    ]
    spelled: bool = False
    top: Annotated[int, Meta(ge=1, le=100)] = 5


class Recognized(Struct):
    candidates: list[Candidate]
    accepted: bool


class Query(_Request):
    city: Name = ""
    surname: Name = ""
    first_name: Name = ""
    company: Name = ""
    limit: Annotated[int, Meta(ge=1, le=MOST_RESULTS)] = 50


class Place(_Request):
    id: Annotated[int, Meta(ge=1, le=2**53)]


class Entry(Struct):
    id: int
    listing: Listing


class Found(Struct):
    entries: list[Entry]


class Saved(Struct):
    id: int


Columns = defstruct(
    "Columns",
    [(name, (bool if name in FLAGS else Name) | UnsetType, UNSET) for name in COLUMNS],
    bases=(_Request,),
)


class Request(_Request):
    """Either `text` or `audio`."""

    text: Annotated[str, Meta(max_length=LONGEST_TEXT)] = ""
    audio: Audio | UnsetType = UNSET


class Routed(Struct):
    route: str | None
    confidence: float
