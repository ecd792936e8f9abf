"""Re-estimates a grammar's probabilities from logged calls, and keeps them in a file."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from idas.cache import replacing
from idas.switchboard import readings
from idas.switchboard.belief import Belief
from idas.switchboard.grammar import (
    END,
    Counts,
    Grammar,
    GrammarError,
    StoredTable,
    Table,
    load_grammar,
)
from idas.switchboard.roster import Roster
from idas.tables import lines
from lexicon.language import Language

FORMAT = 1
_TRUST = 50.0  # The grammar's own probabilities count as this many uses of each symbol.


class _File(msgspec.Struct):
    language: str
    rules: StoredTable
    bigram: StoredTable


def requests_in(call: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The bigram's row and the words of each turn, in a call that went right first time."""
    events = [event["event"] for event in call["events"]]
    if call["outcome"] == "answered" and "stopped" not in events:
        for event in call["events"]:
            if event["event"] == "understood" and "…" not in event.get("words", "…"):
                yield event["opening"], event["words"]


def _blended(own: Table, seen: Mapping[str, Counter[str]]) -> Table:
    return {
        key: {
            name: _TRUST * count / sum(row.values()) + seen.get(key, Counter())[name]
            for name, count in row.items()
        }
        for key, row in own.items()
    }


def reestimated(grammar: Grammar, roster: Roster, turns: Iterable[tuple[str, str]]) -> Grammar:
    """By the rules and concepts of each turn's best parse."""
    belief = Belief(roster)
    rules: dict[str, Counter[str]] = defaultdict(Counter)
    bigram: dict[str, Counter[str]] = defaultdict(Counter)
    for (opening, words), times in Counter(turns).items():
        paths = readings.typed(words, grammar, belief, opening) if opening in grammar.bigram else []
        for path in paths[:1]:
            for symbol, rule in path.rules:
                rules[symbol][rule] += times
            for before, concept in pairwise((*path.concepts, END)):
                bigram[before][concept] += times
    own = grammar.counts
    counts = Counts(_blended(own.rules, rules), _blended(own.bigram, bigram))
    return Grammar(grammar.language, grammar.data, counts)


def save_counts(grammar: Grammar, path: Path) -> None:
    described = {"format": FORMAT, "language": grammar.language.code, **vars(grammar.counts)}
    with replacing(path) as file:
        file.write(json.dumps(described, indent=1, ensure_ascii=False).encode())
    path.chmod(0o644)  # A service often runs as another user.


def _updated(own: Table, stored: StoredTable) -> Table:
    """A rule that is newer than the file keeps its share, and one that is gone is dropped."""
    return {
        key: {
            name: stored.get(key, {}).get(name, _TRUST * count / sum(row.values()))
            for name, count in row.items()
        }
        for key, row in own.items()
    }


def with_counts(language: Language, path: Path | None) -> Grammar:
    """The language's grammar, with the probabilities that were saved at `path` if there is one."""
    grammar = load_grammar(language)
    if path is None:
        return grammar
    text = "".join(lines(path))
    try:
        if (version := (described := json.loads(text))["format"]) != FORMAT:
            raise GrammarError(f"{path}: format {version} needs a newer idas")
        stored = msgspec.convert(described, _File)
    except (json.JSONDecodeError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise GrammarError(f"{path}: not a file from `idas learn-grammar` ({error})") from error
    if stored.language != language.code:
        raise GrammarError(f"{path}: is for the language {stored.language}, not {language.code}")
    own = grammar.counts
    counts = Counts(_updated(own.rules, stored.rules), _updated(own.bigram, stored.bigram))
    return Grammar(language, grammar.data, counts)
