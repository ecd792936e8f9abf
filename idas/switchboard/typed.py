"""Typed text as a word graph, so that it goes through the same parser as speech."""

import re
from collections.abc import Iterator
from math import log

from idas.switchboard.belief import Belief
from idas.switchboard.grammar import Grammar
from idas.switchboard.roster import STRANGE
from idas.switchboard.word_graph import NOISE, PAUSE, STRANGER, WORD, Arc, WordGraph
from lexicon.text import fold, words

LONGEST_TEXT = 1000  # Characters.
_PIECES = re.compile(r"[,;:!?()]|\.{2,}|[^\s,;:!?()]+")
_LONGEST_NAME, _LONGEST_SPELLING = 6, 30  # Tokens.
_UNKNOWN_WORD, _UNKNOWN_NAME = -16.0, -9.0  # Log probabilities, as are the next.
_SLIP, _OTHER_SPACING, _NO_APOSTROPHE, _WRONG_CASE = -5.0, -7.0, -3.0, -4.0
_EVERYDAY = -6.5  # A word that is commoner than this is nobody's name.
_MOST_SLIPS = 16  # Words whose neighbours are looked up.


class _Text:
    """`cases` is 1 for a token whose capital marks a name, -1 if its lack of one marks a word."""

    def __init__(self, text: str, grammar: Grammar, belief: Belief) -> None:
        self.grammar, self.belief, language = grammar, belief, grammar.language
        self.tokens: list[str] = []
        self.cases: list[int] = []
        self.marked: set[int] = set()  # Tokens that had an apostrophe before their last letter.
        pieces = _PIECES.findall(text.replace("’", "'").replace("¿", "?").replace("¡", "!"))
        cased = any(p[0].isupper() and p[1:2].islower() for p in pieces[1:]) and not text.istitle()
        for before, piece in zip([".", *pieces], pieces, strict=False):
            said = words(piece, language) or ([""] if piece[0] in ",;:!?()." else [])
            for word in said:
                if word[-2:-1] == "'":
                    self.marked.add(len(self.tokens))
                self.tokens.append(word and fold(word, language))
                opening = before[-1] in ".!?" or len(word) == 1
                lower = piece.islower() * cased or piece[0].isdigit()
                self.cases.append(-1 if lower else cased and not opening)

    def _names(self, start: int, end: int, text: str, fit: float) -> Iterator[Arc]:
        for kind, index in self.belief.roster.indexes.items():
            if (form := index.place_of(text)) is not None:
                name, prior = index.forms[form], log(self.belief.expected[kind][form])
                apart = len(fold(name, self.grammar.language).split()) != text.count(" ") + 1
                plain = kind != "department" and self.cases[start // 2] < 0 and " " not in text
                costs = _OTHER_SPACING * (apart and " " in text) + _WRONG_CASE * plain
                yield Arc(start, end, kind, name, fit + costs, prior)

    def _slips(self, start: int, end: int, token: str) -> Iterator[Arc]:
        for kind, index in self.belief.roster.indexes.items():
            for rank, ids in enumerate(index.alike(token)):
                for form in index.form_ids.searchsorted(ids).tolist():
                    prior = log(self.belief.expected[kind][form])
                    yield Arc(start, end, kind, index.forms[form], _SLIP - rank**2, prior)

    def _has_neighbour(self, at: int) -> bool:
        beside = self.tokens[max(0, at - 1) : at] + self.tokens[at + 1 : at + 2]
        return any(token and token not in self.grammar.words for token in beside)

    def _may_be_surname(self, at: int, word: str) -> bool:
        """Of a word of the grammar: Mike Page."""
        firsts, before = self.belief.roster.indexes.get("first_name"), self.tokens[:at][-1:]
        if not firsts or self.cases[at] < 0 or self.grammar.fillers[word] > _EVERYDAY:
            return False
        return any(t not in self.grammar.words and firsts.place_of(t) is not None for t in before)

    def _token(self, at: int, forgiving: bool) -> Iterator[Arc]:
        """Token k lies between points 2k and 2k + 2. The point between is for a clitic: Mary's."""
        token, case, fillers = self.tokens[at], self.cases[at], self.grammar.fillers
        start, end = 2 * at, 2 * at + 2
        stems = [(end, token, 0.0)]
        for clitic in (fold(c, self.grammar.language) for c in self.grammar.data["clitics"]):
            if token.endswith(clitic) and len(token) > len(clitic) + 1:
                fit = 0.0 if at in self.marked else _NO_APOSTROPHE
                stems.append((end - 1, token.removesuffix(clitic), fit))
                yield Arc(end - 1, end, WORD, clitic, 0.0, fillers[clitic])
        yield Arc(start, end, NOISE, token, 0.0, _UNKNOWN_WORD)
        for stop, stem, fit in stems:
            own = stem in self.grammar.words
            if stem in fillers:
                cost = _WRONG_CASE * (case > 0) / (2 if own else 1)
                yield Arc(start, stop, WORD, stem, fit + cost, fillers[stem])
            names = list(self._names(start, stop, stem, fit))
            # In "Mary's", the name is not Marys.
            whole = stop < end or at not in self.marked or len(stems) == 1
            yield from names * whole
            common = stem in fillers and case <= 0
            # A listed name may be a stranger's other name, but only beside that one: Mike Peter.
            accounted = (common and case < 0) or (names and not self._has_neighbour(at))
            after_name = case < 0 and self.cases[max(0, at - 2) : at] == [1, 1]
            ordinary = own and not self._may_be_surname(at, stem)
            if whole and not (fit or accounted or after_name or ordinary):
                strange = _UNKNOWN_NAME + _WRONG_CASE * (common or case < 0)
                yield Arc(start, stop, STRANGER, STRANGE, 0.0, strange)
                if forgiving and not (names or common or own):
                    yield from self._slips(start, stop, stem)
            for first in range(max(0, at + 1 - _LONGEST_NAME), at):
                if all(earlier := self.tokens[first:at]):
                    yield from self._names(2 * first, stop, " ".join([*earlier, stem]), fit)

    def _spellings(self) -> Iterator[Arc]:
        """Letters one by one, with or without commas, are a name."""
        shape = "".join("l" if len(t) == 1 else "w" if t else "," for t in self.tokens)
        for run in re.finditer(r"l(,?l)+", shape):
            letters = "".join(self.tokens[run.start() : run.end()])[:_LONGEST_SPELLING]
            yield from self._names(2 * run.start(), 2 * run.end(), letters, 0.0)
            yield Arc(2 * run.start(), 2 * run.end(), STRANGER, STRANGE, 0.0, _UNKNOWN_NAME)

    def arcs(self) -> Iterator[Arc]:
        unknown = [at for at, t in enumerate(self.tokens) if t and t not in self.grammar.words]
        for at, token in enumerate(self.tokens):
            if token:
                yield from self._token(at, at in unknown[:_MOST_SLIPS])
            else:
                yield Arc(2 * at, 2 * at + 2, PAUSE, "", 0.0, 0.0)
        yield from self._spellings()


def check_text(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"a request may have up to {LONGEST_TEXT:,} characters, not {len(text):,}")
    return text


def typed_graph(text: str, grammar: Grammar, belief: Belief) -> WordGraph:
    typed = _Text(check_text(text), grammar, belief)
    return WordGraph(2 * len(typed.tokens) + 1, list(typed.arcs()))
