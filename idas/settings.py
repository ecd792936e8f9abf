"""A service's settings: one TOML file, checked at start. `docs/service.md` explains each."""

import ipaddress
import tomllib
from datetime import datetime, time
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
import phonenumbers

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
    most: Positive = 200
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


class Settings(_Section, frozen=True):
    country: str = ""
    network: Network = Network()
    calls: Calls = Calls()
    transfers: Transfers = Transfers()
    operators: Operators = Operators()
    voice: VoiceSettings = VoiceSettings()
    registrar: Registrar | None = None
    mail: Mail | None = None

    def __post_init__(self) -> None:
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
    places = {}
    for name, value in msgspec.structs.asdict(settings.voice).items():
        if value not in ("", "built-in"):
            places[name] = str(path.parent / value)
            if not Path(places[name]).exists():
                raise ValueError(f"{path}: voice.{name}: {places[name]} does not exist")
    return msgspec.structs.replace(
        settings, voice=msgspec.structs.replace(settings.voice, **places)
    )
