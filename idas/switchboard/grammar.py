"""An attributed stochastic context-free grammar, read from a language's `grammar.toml`."""

import gzip
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import log
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from idas.switchboard.policy import POLICY
from idas.tables import lines
from lexicon.language import Language
from lexicon.phrases import load_phrases
from lexicon.text import fold

Attributes = tuple[tuple[str, str], ...]  # An attribute with a blank value is a flag.
Table = dict[str, dict[str, float]]
StoredTable = dict[str, dict[str, Annotated[float, msgspec.Meta(gt=1e-15, lt=1e15)]]]
_Texts = Annotated[list[str], msgspec.Meta(min_length=1)]
FILLER, END = "filler", "end"  # In the bigram, beside the concepts.
LISTS = ("first_name", "surname", "department", "city")  # Imported from the directory.
_COUNT = re.compile(r"\s*\d{1,9}(\.\d{1,9})?\s*")
_RULE = re.compile(r"([^{}]+)(?:\{([^{}]*)\})?")
_TOKENS = re.compile(r"[()\[\]|]|[^\s()\[\]|]+")
_CLOSING = {"(": ")", "[": "]"}
_UNSEEN = 0.3  # The count granted to every pair of concepts.
# Log probabilities of the grammar's words out of their place. They are likelier on the telephone
# than in general, and so are raised, up to a limit.
_RAISED, _OWN_FILLER, _TELLING_FILLER = 2.0, -7.5, -13.0
_Sequences = list[tuple[tuple[str, ...], float]]


class GrammarError(ValueError):
    """A grammar, or a file of its probabilities, that cannot be used."""


class _Departments(msgspec.Struct, forbid_unknown_fields=True):
    generic: list[str]
    synonyms: list[list[str]]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    concepts: list[str]
    telling: list[str]
    clitics: list[str]
    genders: Annotated[list[dict[str, Literal["m", "f"]]], msgspec.Meta(min_length=1)]
    titles: dict[str, Literal["m", "f"]]
    departments: _Departments
    sounds: dict[str, _Texts]
    rules: dict[str, _Texts]
    bigram: StoredTable


@dataclass
class Branch:
    """A node in the prefix tree of one symbol's right-hand sides."""

    words: dict[str, "Branch"] = field(default_factory=dict)
    # By the symbol or list, and the name that it gives to the attributes.
    symbols: dict[tuple[str, str], "Branch"] = field(default_factory=dict)
    lists: dict[tuple[str, str], "Branch"] = field(default_factory=dict)
    endings: list[tuple[float, Attributes, tuple[str, str]]] = field(default_factory=list)


@dataclass(frozen=True)
class Counts:
    """How often each symbol takes each of its rules, and each concept follows another."""

    rules: Table
    bigram: Table


def _expanded(tokens: Iterator[str], closing: str = "") -> _Sequences:
    """Every sequence that the brackets allow, with its share."""
    choices: list[_Sequences] = [[((), 1.0)]]
    for token in tokens:
        if token in _CLOSING.values():
            break
        if token == "|":
            choices.append([((), 1.0)])
            continue
        ways = _expanded(tokens, _CLOSING[token]) if token in _CLOSING else [((token,), 1.0)]
        if token == "[":
            ways = [((), 0.5), *((way, share / 2) for way, share in ways)]
        choices[-1] = [((*a, *b), p * q) for a, p in choices[-1] for b, q in ways]
    else:
        token = ""
    if token != closing:
        raise GrammarError("its brackets do not match")
    return [(way, share / len(choices)) for ways in choices for way, share in ways]


def _shares(counts: Mapping[str, float]) -> dict[str, float]:
    total = sum(counts.values())
    return {name: log(count / total) for name, count in counts.items()}


class Grammar:
    """`data` is laid out as `grammar.toml` explains. `counts` replace those that it gives."""

    def __init__(
        self, language: Language, data: Mapping[str, Any], counts: Counts | None = None
    ) -> None:
        self.language, self.data = language, data
        self.concepts: list[str] = data["concepts"]
        self.words: dict[str, str] = {}  # As written, by their keys.
        self.counts = counts or self._own_counts()
        self.roots = {symbol: Branch() for symbol in self.counts.rules}
        for symbol, rules in self.counts.rules.items():
            for rule, share in _shares(rules).items():
                try:
                    self._add(symbol, rule, share)
                except GrammarError as error:
                    raise GrammarError(f"the rule {rule!r} of {symbol}: {error}") from error
        for concept in self.concepts:
            self._check(concept, ())
        self.bigram = {before: _shares(row) for before, row in self.counts.bigram.items()}

    def _own_counts(self) -> Counts:
        rules: Table = defaultdict(dict)
        for symbol, texts in self.data["rules"].items():
            for text in texts:
                count, _, rule = text.rpartition(":")
                if count and not (_COUNT.fullmatch(count) and float(count)):
                    raise GrammarError(f"the rule {text!r} of {symbol} needs a count above 0")
                rules[symbol][rule.strip()] = float(count or 1)
        following = dict.fromkeys((*self.concepts, FILLER, END), _UNSEEN)
        if "any" not in (rows := self.data["bigram"]):
            raise GrammarError("the bigram needs a row named any")
        usual = dict.fromkeys((*self.concepts, FILLER), rows["any"])
        bigram = {before: following | row for before, row in (usual | rows).items()}
        del bigram["any"]
        return Counts(dict(rules), bigram)

    def _add(self, symbol: str, rule: str, log_share: float) -> None:
        if not (parts := _RULE.fullmatch(rule)):
            raise GrammarError("it is not words with {attributes} after them")
        constants = tuple(text.partition("=")[::2] for text in (parts[2] or "").split())
        for sequence, share in _expanded(iter(_TOKENS.findall(parts[1]))):
            branch = self.roots[symbol]
            for token in sequence:
                name, _, renamed = token[1:].partition(">")
                if token[0] in "$@":
                    if name not in (self.roots if token[0] == "$" else LISTS):
                        raise GrammarError(f"there is no {token}")
                    table = branch.symbols if token[0] == "$" else branch.lists
                    branch = table.setdefault((name, renamed), Branch())
                else:
                    self.words.setdefault(key := fold(token, self.language), token)
                    branch = branch.words.setdefault(key, Branch())
            if sequence:
                branch.endings.append((log_share + log(share), constants, (symbol, rule)))

    def _check(self, symbol: str, above: tuple[str, ...]) -> None:
        if symbol in above or symbol not in self.roots:
            raise GrammarError(f"${symbol} has no rules, or one that starts with itself")
        for name, _ in self.roots[symbol].symbols:
            self._check(name, (*above, symbol))

    def written(self, key: str) -> str:
        return self.words.get(key) or common_words(self.language).get(key, (key.lower(),))[0]

    @cached_property
    def fillers(self) -> dict[str, float]:
        """The log probability of each word that may be said outside any concept."""
        common = {key: prior for key, (_, prior) in common_words(self.language).items()}
        usual = {key: common.get(key, _TELLING_FILLER - _RAISED) for key in self.words}
        own = {key: max(p, min(p + _RAISED, _OWN_FILLER)) for key, p in usual.items()}
        telling = (fold(word, self.language) for word in self.data["telling"])
        return common | own | dict.fromkeys(telling, _TELLING_FILLER)


@cache
def common_words(language: Language) -> dict[str, tuple[str, float]]:
    """By their keys, the commonest first: how each is written, and its log probability."""
    text = gzip.decompress((language.folder / "grammar_words.txt.gz").read_bytes()).decode()
    rows = (line.split("\t") for line in text.splitlines() if line[0] != "#")
    return {key: (word, float(prior)) for key, word, prior in rows}


def _check_references(grammar: Grammar) -> None:
    """Whatever would otherwise fail only when a caller came to it."""
    openings = {*POLICY.openings.values(), *(own.opening for own in POLICY.separators.values())}
    if missing := openings - grammar.bigram.keys():
        raise GrammarError(f"the bigram needs a row named {min(missing)}")
    for before, row in grammar.bigram.items():
        if odd := row.keys() - {*grammar.concepts, FILLER, END}:
            raise GrammarError(f"the bigram's row {before} has {min(odd)!r}, which is no concept")
    for clitic in grammar.data["clitics"]:
        if fold(clitic, grammar.language) not in grammar.words:
            raise GrammarError(f"the clitic {clitic!r} is in no rule")
    for word, variants in grammar.data["sounds"].items():
        if not all(own and set(own) <= set(grammar.language.phones) for own in variants):
            raise GrammarError(f"the sounds of {word!r} must be phones of the language")


def read_grammar(path: Path, language: Language) -> Grammar:
    """What callers say to every application is a rule here too, under its name there."""
    commands = tomllib.loads((language.folder / "prompts.toml").read_text("utf-8"))["commands"]
    phrases, text = load_phrases(language), "".join(lines(path))
    try:
        msgspec.convert(data := tomllib.loads(text), _File)
        for name, ways in (commands | {"yes": phrases.yes, "no": phrases.no}).items():
            data["rules"][f"usual_{name}"] = [f"{len(ways)}: {ways[0]}", *ways[1:]]
        _check_references(grammar := Grammar(language, data))
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, GrammarError) as error:
        raise GrammarError(f"{path}: {error}") from error
    return grammar


@cache
def load_grammar(language: Language) -> Grammar:
    if not (path := language.folder / "grammar.toml").exists():
        raise GrammarError(f"the switchboard has no grammar for {language.name}: {path} is missing")
    return read_grammar(path, language)
