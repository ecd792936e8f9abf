"""A service's settings: one TOML file, checked at start. `docs/service.md` explains each."""

import ipaddress
import tomllib
from datetime import datetime, time
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
import phonenumbers
from msgspec.structs import asdict, force_setattr, replace

from idas.tables import lines

Positive = Annotated[int, msgspec.Meta(gt=0)]
Port = Annotated[int, msgspec.Meta(gt=0, lt=65536)]
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Network(_Section, frozen=True):
    listen: str = "127.0.0.1"
    advertise: str = ""  # The address that peers reach us at, if it is not `listen`.
    peers: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()  # Names under which browsers may open the phone and console.
    rtp_ports: tuple[Port, Port] = (30_000, 32_000)

    def __post_init__(self) -> None:
        address = ipaddress.ip_address(self.listen)
        for peer in self.peers:
            ipaddress.ip_network(peer)
        if not address.is_loopback and not self.peers:
            raise ValueError(
                "to listen beyond this machine, name the addresses that may call in `peers`"
            )
        if address.is_unspecified and not self.advertise:
            raise ValueError(
                "with `listen` on every address, give the one for peers in `advertise`"
            )

    @property
    def is_local(self) -> bool:
        return ipaddress.ip_address(self.listen).is_loopback

    def allows(self, peer: str) -> bool:
        address = ipaddress.ip_address(peer.removeprefix("::ffff:"))
        return address.is_loopback or any(address in ipaddress.ip_network(p) for p in self.peers)


class Calls(_Section, frozen=True):
    most: Positive | None = None  # By default, a number for each core, by profile.
    longest_seconds: Positive = 300
    lookups: Positive = 3
    keep_audio: bool = True
    keep_days: Positive = 30


class Transfers(_Section, frozen=True):
    numbers: tuple[str, ...] = ()
    premium: bool = False
    international: bool = False


class Hours(_Section, frozen=True):
    days: tuple[Day, ...]
    opens: time
    closes: time


class Operators(_Section, frozen=True):
    number: str = ""  # Where "operator" is transferred when nobody is at a console.
    wait_seconds: Positive = 45  # For an operator, before the caller may leave a message.
    react_seconds: Positive = 10  # For one who has heard a task to touch it.
    time_zone: str = ""
    hours: tuple[Hours, ...] = ()

    def __post_init__(self) -> None:
        try:
            _ = self.zone
        except ZoneInfoNotFoundError as error:
            raise ValueError(f"unknown time zone {self.time_zone!r}") from error

    @property
    def zone(self) -> ZoneInfo | None:
        """None is the machine's."""
        return ZoneInfo(self.time_zone) if self.time_zone else None

    def is_open(self, moment: datetime) -> bool:
        """Hours that close before they open run past midnight."""
        local = moment.astimezone(self.zone)
        today, yesterday, now = _DAYS[local.weekday()], _DAYS[local.weekday() - 1], local.time()
        return not self.hours or any(
            today in h.days and h.opens <= now < h.closes
            if h.opens < h.closes
            else (today in h.days and now >= h.opens) or (yesterday in h.days and now < h.closes)
            for h in self.hours
        )


class VoiceSettings(_Section, frozen=True):
    model: str = ""  # A Piper or Kokoro folder, or "built-in".
    prompts: str = ""  # A TOML file whose wordings replace ours.
    recordings: str = ""  # A folder of recorded prompts.


class Registrar(_Section, frozen=True):
    host: str
    user: str
    password: str
    port: Port = 5060


class Mail(_Section, frozen=True):
    host: str
    sender: str
    port: Port = 587
    starttls: bool = True
    user: str = ""
    password: str = ""


class Destination(_Section, frozen=True):
    number: str = ""
    app: str = ""  # "directory", "switchboard", "operator", or a Python file.
    name: str = ""  # As it is said to callers, if not as the route is written.

    def __post_init__(self) -> None:
        if bool(self.number) == bool(self.app):
            raise ValueError("a route needs either a `number` or an `app`")


class Routing(_Section, frozen=True):
    model: str  # A folder from `idas route train`.
    routes: dict[str, str | Destination]  # A string is a number.
    sure: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.8

    def __post_init__(self) -> None:
        _ = self.destinations

    @property
    def destinations(self) -> dict[str, Destination]:
        return {
            route: Destination(number=to) if isinstance(to, str) else to
            for route, to in self.routes.items()
        }


class Settings(_Section, frozen=True):
    country: str = ""
    network: Network = Network()
    calls: Calls = Calls()
    transfers: Transfers = Transfers()
    operators: Operators = Operators()
    voice: VoiceSettings = VoiceSettings()
    registrar: Registrar | None = None
    mail: Mail | None = None
    routing: Routing | None = None

    def __post_init__(self) -> None:
        if self.routing:  # A route's number is one that the site means to be dialled.
            own = (to.number for to in self.routing.destinations.values() if to.number)
            numbers = tuple(dict.fromkeys((*self.transfers.numbers, *own)))
            force_setattr(self, "transfers", replace(self.transfers, numbers=numbers))
        if self.country and self.country not in phonenumbers.SUPPORTED_REGIONS:
            raise ValueError(
                f"country must be a code in capitals, such as US or ES, not {self.country!r}"
            )


def load_settings(path: Path) -> Settings:
    """Paths in the file are relative to it."""
    try:
        settings = msgspec.convert(tomllib.loads("".join(lines(path))), Settings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise ValueError(f"{path}: {error}") from error

    def found(setting: str, name: str) -> str:
        if not (place := path.parent / name).exists():
            raise ValueError(f"{path}: {setting}: {place} does not exist")
        return str(place)

    voice = {n: v for n, v in asdict(settings.voice).items() if v not in ("", "built-in")}
    places = {name: found(f"voice.{name}", value) for name, value in voice.items()}
    if routing := settings.routing:
        routes: dict[str, str | Destination] = {
            route: replace(to, app=found(route, to.app)) if to.app.endswith(".py") else to
            for route, to in routing.destinations.items()
        }
        routing = replace(routing, model=found("routing.model", routing.model), routes=routes)
    return replace(settings, voice=replace(settings.voice, **places), routing=routing)
