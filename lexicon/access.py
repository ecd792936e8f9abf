"""Lexical access: the entries of a phone trie that best explain an utterance.

The paper aligns one recognised phone string with every entry. Here the alignment is with each
frame's phone scores, so the second and third guesses count too, and it moves down the trie one
level at a time, keeping a fixed number of prefixes. The time then hardly depends on the list.
"""

import numba
import numpy as np

from lexicon.costs import EditCosts
from lexicon.trie import Indices, Scores, Symbols, WeightedTrie

_FRAMES_A_PHONE = 4.0  # A phone's substitution or insertion cost is paid frame by frame.
_NEVER = np.float32(-1e30)


def frame_scores(scores: Scores, costs: EditCosts) -> tuple[Scores, Scores]:
    """From scores (frames, 2 states, units): those with substitutions, and those of a filler.

    Unit 0 is silence. The filler, which is silence or an inserted phone, may follow any phone.
    """
    inserted = scores[:, :, 1:] - costs.insertion[1:] / _FRAMES_A_PHONE
    filler = np.maximum(scores[:, 0, 0], inserted.max(axis=(1, 2)))
    return _substituted(
        scores, np.ascontiguousarray(costs.substitution.T) / _FRAMES_A_PHONE
    ), filler


@numba.njit(cache=True, nogil=True, fastmath=True)
def _substituted(scores: Scores, costs: Scores) -> Scores:
    """The best of scores[t, k, heard] - costs[heard, said], for each t, k and said."""
    out = scores.copy()
    for t in range(len(scores)):
        for k in range(2):
            for heard in range(1, len(costs)):
                for said in range(len(costs)):
                    out[t, k, said] = max(out[t, k, said], scores[t, k, heard] - costs[heard, said])
    return out


@numba.njit(cache=True, nogil=True, fastmath=True)
def _extend(
    above: Scores,
    parents: Indices,
    phones: Symbols,
    scores: Scores,
    filler: Scores,
    deletion: Scores,
    out: Scores,
    promise: Scores,
) -> None:
    """One more phone for many prefixes at once.

    above and out are (frames + 1, prefixes): the best score of explaining that many frames.
    Prefix c continues column parents[c] of `above`; promise[c] is its best score at any frame.
    """
    count = len(phones)
    first, second = np.empty(count, np.float32), np.empty(count, np.float32)
    skip = np.empty(count, np.float32)
    for c in range(count):
        first[c] = second[c] = _NEVER
        skip[c] = deletion[phones[c]]
        out[0, c] = promise[c] = above[0, parents[c]] - skip[c]
    for t in range(len(scores)):
        opening, closing = scores[t, 0], scores[t, 1]
        before, level, last, row = above[t], above[t + 1], out[t], out[t + 1]
        for c in range(count):
            parent, phone = np.uint64(parents[c]), phones[c]
            second[c] = max(first[c], second[c]) + closing[phone]
            first[c] = max(first[c], before[parent]) + opening[phone]
            row[c] = max(max(second[c], level[parent] - skip[c]), last[c] + filler[t])
            promise[c] = max(promise[c], row[c])


@numba.njit(cache=True, nogil=True)
def _children(
    nodes: Indices, kept: Indices, first_child: Indices, symbols: Symbols, ahead: Scores
) -> tuple[Indices, Indices, Symbols]:
    """The children of nodes[kept] that lead to an entry, their parents' places, and phones."""
    most = 0
    for place in kept:
        most += first_child[nodes[place] + 1] - first_child[nodes[place]]
    children, parents = np.empty(most, np.int64), np.empty(most, np.int64)
    phones, count = np.empty(most, np.uint8), 0
    for place in kept:
        for child in range(first_child[nodes[place]], first_child[nodes[place] + 1]):
            if ahead[child] > _NEVER:
                children[count], parents[count], phones[count] = child, place, symbols[child]
                count += 1
    return children[:count], parents[:count], phones[:count]


def _best(values: Scores, count: int) -> Indices:
    return (
        np.arange(len(values)) if len(values) <= count else np.argpartition(-values, count)[:count]
    )


def search(
    tree: WeightedTrie,
    scores: Scores,
    costs: EditCosts,
    count: int,
    beam: int,
    open_end: bool = False,
) -> tuple[Indices, Scores]:
    """The `count` best end nodes, best first with their priors counted, and their bare scores.

    scores is (frames, 2 states, units), and should be about zero along the right path, since
    prefixes that have explained different numbers of frames compete for the `beam` places. With
    `open_end`, an entry need only explain the utterance's first quarter or more.
    """
    trie, (substituted, filler) = tree.trie, frame_scores(scores, costs)
    table = np.r_[0, np.cumsum(filler)].astype(np.float32)[:, None]
    nodes = kept = np.zeros(1, np.int64)
    found, totals = [nodes[:0]], [filler[:0]]
    for _ in range(min(len(trie.levels) - 2, len(scores) + 8)):
        nodes, parents, phones = _children(nodes, kept, trie.first_child, trie.symbols, tree.ahead)
        if not len(nodes):
            break
        above, table = table, np.empty((len(table), len(nodes)), np.float32)
        promise = np.empty(len(nodes), np.float32)
        _extend(above, parents, phones, substituted, filler, costs.deletion, table, promise)
        kept = _best(promise + tree.ahead[nodes], beam)
        found.append(nodes)
        totals.append(table[len(scores) // 4 :].max(axis=0) if open_end else table[-1].copy())
    ends = tree.ending[nodes := np.concatenate(found)] > _NEVER
    nodes, bare = nodes[ends], np.concatenate(totals)[ends]
    weighted = bare + tree.ending[nodes]
    best = _best(weighted, count)
    best = best[np.argsort(-weighted[best], kind="stable")]
    return nodes[best], bare[best]
