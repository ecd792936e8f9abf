"""The wordings of prompts and commands, which are data, and a site's own in their place."""

import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from string import Formatter

from idas.dialogue.numbers import Numbering
from idas.settings import VoiceSettings
from idas.tables import lines
from idas.voice.speech import Part, Speech
from lexicon.language import Language

_PAUSES = {",": 0.15, ".": 0.25, "?": 0.25}
_GROUP_PAUSE = 0.2
_APPLICATIONS = "switchboard", "routing"  # Each has its prompts in a file of its own.


def _fields(wording: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(wording) if name is not None}


class Prompts:
    def __init__(self, language: Language, site: VoiceSettings | None = None) -> None:
        data, site = (
            tomllib.loads((language.folder / "prompts.toml").read_text("utf-8")),
            site or VoiceSettings(),
        )
        self.wordings: dict[str, list[str]] = data["prompts"]
        for name in _APPLICATIONS:
            if (path := language.folder / f"{name}.toml").exists():
                self.wordings |= tomllib.loads(path.read_text("utf-8"))["prompts"]
        self.commands: dict[str, list[str]] = data["commands"]
        self.answers: dict[str, list[str]] = data["answers"]
        self.country: str = data["defaults"]["country"]
        if site.prompts:
            self._reword(Path(site.prompts))
        files = Path(site.recordings).iterdir() if site.recordings else ()
        self._recordings = {file.stem: file for file in files if file.is_file()}

    def _reword(self, path: Path) -> None:
        try:
            own = tomllib.loads("".join(lines(path)))
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"{path}: {error}") from error
        for key, value in own.get("prompts", own).items():
            wordings = value if isinstance(value, list) else [value]
            if (
                key not in self.wordings
                or not wordings
                or not all(isinstance(w, str) for w in wordings)
            ):
                raise ValueError(f"{path}: {key!r} is not a prompt's name with its wordings")
            if any(_fields(w) != (needed := _fields(self.wordings[key][0])) for w in wordings):
                raise ValueError(
                    f"{path}: {key!r} needs just these fields: "
                    f"{', '.join(sorted(needed)) or 'none'}"
                )
            self.wordings[key] = wordings

    def _speech(self, key: str, wording: str, values: dict[str, str | Speech]) -> Speech:
        """A recording is named after its prompt: `city.wav`, or `number-1.wav` for a first part."""
        text, parts, count = "", list[Part](), 0
        for fixed, name, _, _ in Formatter().parse(wording):
            text += fixed
            if parts and (mark := fixed[:1]) in _PAUSES:
                parts[-1] = replace(parts[-1], pause=_PAUSES[mark])
            if words := re.sub(r"^[\s,.?]+", "", fixed).strip().removesuffix("¿").strip():
                count += 1
                recording = self._recordings.get(f"{key}-{count}" if _fields(wording) else key)
                parts.append(Part(words, recording=recording, pause=_PAUSES.get(words[-1], 0.0)))
            if name is not None:
                value = values[name]
                said = value if isinstance(value, Speech) else Speech.of(value)
                text, parts = text + said.text, [*parts, *said.parts]
        return Speech(text, tuple(parts))

    def __call__(self, key: str, **values: str | Speech) -> Speech:
        recorded = key in self._recordings or f"{key}-1" in self._recordings
        wording = self.wordings[key][0] if recorded else random.choice(self.wordings[key])
        return self._speech(key, wording, values)

    def number(self, groups: list[str], extension: str = "") -> Speech:
        def digits(group: str) -> Speech:
            parts = [Part(digit, "digits") for digit in group]
            return Speech(group, (*parts[:-1], replace(parts[-1], pause=_GROUP_PAUSE)))

        said = [
            Speech("+", self("plus").parts) if group == "+" else digits(group) for group in groups
        ]
        said += [self("extension"), digits(extension)] if extension else []
        return sum(said[1:], said[0])

    def telephone(self, number: str, numbering: Numbering) -> Speech:
        groups, extension = numbering.groups(number)
        return self.number(groups, extension) if groups else Speech.of(number)

    def fixed_parts(self) -> Iterator[Part]:
        """Everything that can be synthesised before the first call."""
        for key, wordings in self.wordings.items():
            for wording in wordings:
                blanks: dict[str, str | Speech] = dict.fromkeys(_fields(wording), Speech("", ()))
                yield from self._speech(key, wording, blanks).parts
