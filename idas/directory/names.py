"""Names as callers know them: surnames in pairs, particles, nicknames, short company names."""

import hashlib
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from lexicon.language import Language
from lexicon.text import fold, words

_OTHER_FORM = 0.15  # How often a name is said in one of its other forms, against its own.
_LEGAL_WORDS = 4  # The most tokens in a legal form, as in S. A. de C. V.


@dataclass(frozen=True)
class Customs:
    """The contents of `lexicon/data/<code>/names.toml`, whose comments explain the fields."""

    language: Language
    surnames: int
    particles: list[str]
    articles: list[str]
    titles: list[str]
    name_suffixes: list[str]
    legal_forms: list[str]
    small_words: list[str]
    second_given_names: list[str]
    in_full: dict[str, str]
    nicknames: dict[str, list[str]]

    def key(self, name: str) -> str:
        """Equal for names that differ only in case, accents, spaces or punctuation."""
        return fold(name, self.language).replace(" ", "")

    def number(self, kind: str, name: str) -> int:
        """A name's id in every database; 0 for none."""
        if not (key := self.key(name)):
            return 0
        return (
            int.from_bytes(hashlib.blake2b(f"{kind} {key}".encode(), digest_size=8).digest()) >> 1
        )

    @cached_property
    def _plain(self) -> Callable[[str], str]:
        return lru_cache(50_000)(lambda word: fold(word, self.language).lower())

    def _groups(self, text: str) -> list[str]:
        """The words, each with the particles before it."""
        groups, waiting = [], []
        for word in text.split():
            waiting.append(word)
            if word.lower().rstrip(".") not in self.particles:
                groups.append(" ".join(waiting))
                waiting = []
        return groups + [" ".join(waiting)] * bool(waiting)

    def split_surnames(self, text: str) -> tuple[str, str]:
        """ "Ruiz de Alarcón Gil" is Ruiz de Alarcón, then Gil, where people have two."""
        if self.surnames < 2 or " " not in text or len(groups := self._groups(text)) < 2:
            return text, ""
        return " ".join(groups[:-1]), re.sub(r"(?i)^[yi] ", "", groups[-1])

    def split_full_name(self, text: str) -> tuple[str, str]:
        """The first name and the surnames, from "Ana Gil Ruiz" or "Gil Ruiz, Ana"."""
        parts = [part.strip() for part in text.split(",")]
        parts = [part for part in parts if part and self._plain(part) not in self.name_suffixes]
        if len(parts) > 1:
            return parts[1], parts[0]
        groups = self._groups("".join(parts))
        while len(groups) > 1 and self._plain(groups[0]) in self.titles:
            del groups[0]
        while len(groups) > 2 and self._plain(groups[-1]) in self.name_suffixes:
            del groups[-1]
        given = max(len(groups) - self.surnames, min(1, len(groups) - 1), 0)
        if (
            len(groups) > given + 1
            and self._plain(groups[given].split()[-1]) in self.second_given_names
        ):
            given += 1
        return " ".join(groups[:given]), " ".join(groups[given:])

    def _bare(self, text: str, dropped: list[str]) -> list[str]:
        return [
            word for word in re.split(r"[\s-]+", text) if word and self._plain(word) not in dropped
        ]

    @cached_property
    def _english(self) -> Any:
        from nicknames import NickNamer

        return NickNamer()

    def _nicknames(self, name: str) -> list[str]:
        if self.nicknames or self.language.code != "en":
            return self.nicknames.get(self._plain(name), [])
        return sorted(nickname.title() for nickname in self._english.nicknames_of(name))

    def _first_name(self, name: str) -> Iterator[str]:
        parts = self._bare(
            " ".join(words(name, self.language)) if "ª" in name else name, self.particles
        )
        yield from self._nicknames(whole := " ".join(parts))
        if len(parts) > 1:
            yield whole
            yield from (part for part in parts if len(self._plain(part)) > 1)
            yield from self._nicknames(parts[0])
            if self.nicknames:
                yield from (" ".join([nick, *parts[1:]]) for nick in self._nicknames(parts[0])[:1])
                yield from self._nicknames(parts[-1])
            if full := self.in_full.get(self._plain(whole)):
                yield full

    def _surname(self, name: str) -> Iterator[str]:
        if " " in name or "-" in name:
            parts = self._bare(name, self.particles + self.name_suffixes)
            yield from (part for part in parts if len(self._plain(part)) > 1)

    def _city(self, name: str) -> Iterator[str]:
        for part in map(str.strip, re.split(r"/| - ", name)):
            if inverted := re.fullmatch(r"(.+?)\s*(?:,\s*|\()([^(),]+)\)?", part):
                main, after = inverted.groups()
                yield f"{after} {main}" if self._plain(after) in self.articles else part
                part = main
            yield part
            first, _, rest = part.replace("'", " ").partition(" ")
            if rest and self._plain(first) in self.articles:
                yield rest
            if part.count("-") == 1 and " " not in part:
                yield from part.split("-")
            if qualified := re.match(r"(?i)(.{5,}?) (de|del|upon|on) ", part):
                yield qualified[1]

    def _company(self, name: str) -> Iterator[str]:
        parts = re.sub(r"\(.*?\)|/\w+/|,", " ", name).split()
        while tail := [
            count
            for count in range(1, min(_LEGAL_WORDS + 1, len(parts)))
            if self.key("".join(parts[-count:])).lower() in self.legal_forms
        ]:
            del parts[-tail[-1] :]
        yield (short := " ".join(parts).rstrip(" &"))
        if len(parts) > 1 and self._plain(parts[0]) in self.articles:
            yield " ".join(parts[1:])
        yield from re.findall(r"\((.{2,}?)\)", name)
        initials = [
            self.key(w)[0] for w in self._bare(short, [*self.small_words, "&"]) if w[0].isalpha()
        ]
        if 2 < len(initials) < 6 or (len(initials) == 2 and "&" in parts):
            yield " ".join(initials)

    def forms(self, kind: str, name: str) -> dict[int, tuple[str, float]]:
        """Each way to say the name, by its id, with its text and its share of the times."""
        ways = {"city": self._city, "surname": self._surname, "first_name": self._first_name}
        found = {self.number(kind, name): (name, 1.0)}
        if kind == "surname" and name.isalpha():
            return found
        for rank, text in enumerate(ways.get(kind, self._company)(name)):
            if text != name and (number := self.number(kind, text)):
                # Few callers say a legal form, or a bilingual name whole.
                usual = rank == 0 and kind not in ("surname", "first_name")
                found.setdefault(number, (text, 3.0 if usual or "/" in name else _OTHER_FORM))
        total = sum(weight for _, weight in found.values())
        return {number: (text, weight / total) for number, (text, weight) in found.items()}


@cache
def customs(language: Language) -> Customs:
    return Customs(language, **tomllib.loads((language.folder / "names.toml").read_text("utf-8")))
