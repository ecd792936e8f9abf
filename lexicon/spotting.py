"""Word spotting: the entries of a phone trie that may lie between two points of an utterance."""

import numba
import numpy as np

from lexicon.access import frame_scores
from lexicon.costs import EditCosts
from lexicon.trie import Indices, Scores, Symbols, WeightedTrie

_NEVER = np.float32(-1e30)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _step(
    above: Scores,
    above_from: Indices,
    scores: Scores,
    filler: Scores,
    skip: float,
    out: Scores,
    out_from: Indices,
) -> None:
    """One more phone, whose scores are (frames, 2 states), for a prefix that may start anywhere.

    above and out are (frames + 1,): the best score of a path that has explained that many frames.
    above_from and out_from are the points at which those paths started.
    """
    first = second = _NEVER
    first_from = second_from = 0
    out[0], out_from[0] = above[0] - skip, above_from[0]
    for t in range(len(scores)):
        if first > second:
            second, second_from = first, first_from
        if above[t] > first:
            first, first_from = above[t], above_from[t]
        first, second = first + scores[t, 0], second + scores[t, 1]
        best, origin = second, second_from
        if above[t + 1] - skip > best:
            best, origin = above[t + 1] - skip, above_from[t + 1]
        if out[t] + filler[t] > best:
            best, origin = out[t] + filler[t], out_from[t]
        out[t + 1], out_from[t + 1] = best, origin


@numba.njit(cache=True, nogil=True)
def _spot(
    symbols: Symbols,
    first_child: Indices,
    ending: Scores,
    ahead: Scores,
    depth: int,
    scores: Scores,
    filler: Scores,
    deletion: Scores,
    points: Indices,
    openings: Indices,
    credit: Scores,
    beam: float,
    found: Indices,
    totals: Scores,
) -> None:
    """Depth first. found (points, most, 2) gets the nodes and starts, with `totals`, unsorted."""
    rows = np.full((depth + 1, len(filler) + 1), _NEVER, np.float32)
    origins = np.zeros(rows.shape, np.int64)
    for point in openings:
        rows[0, points[point]], origins[0, points[point]] = -credit[points[point]], point
    for t in range(len(filler)):
        if rows[0, t] + filler[t] > rows[0, t + 1]:
            rows[0, t + 1], origins[0, t + 1] = rows[0, t] + filler[t], origins[0, t]
    worst = np.zeros(len(points), np.int64)
    waiting = [(node, 1) for node in range(first_child[0], first_child[1])]
    while waiting:
        node, level = waiting.pop()
        row, origin, phone = rows[level], origins[level], symbols[node]
        _step(
            rows[level - 1], origins[level - 1], scores[phone], filler, deletion[phone], row, origin
        )
        promise = _NEVER
        for t in range(len(row)):
            promise = max(promise, row[t] + credit[t])
        if promise + ahead[node] < -beam:
            continue
        for child in range(first_child[node], first_child[node + 1]):
            if ahead[child] > _NEVER:
                waiting.append((child, level + 1))
        for point in range(len(points) if ending[node] > _NEVER else 0):
            t, place = points[point], worst[point]
            total = row[t] + credit[t] + ending[node]
            if total > totals[point, place] and origin[t] < point:
                totals[point, place] = total
                found[point, place, 0], found[point, place, 1] = node, origin[t]
                worst[point] = totals[point].argmin()


def spot(
    tree: WeightedTrie,
    scores: Scores,
    costs: EditCosts,
    points: Indices,
    credit: Scores,
    most: int,
    beam: float,
    openings: Indices | None = None,
) -> tuple[Indices, Indices, Indices, Scores]:
    """The `most` best entries that end at each point: their nodes, starts, ends and bare scores.

    scores is (frames, 2 states, units), and zero along a free phone loop's path. `points` are the
    frames at which words may start or end. credit is (frames + 1,): what that path has paid for
    its phones so far, and a word saves. With its prior, a word may fall `beam` short of that.
    If there are `openings`, words start only at those points.
    """
    trie, (substituted, filler) = tree.trie, frame_scores(scores, costs)
    filler = filler - np.diff(credit)  # Or a word would gain by swallowing its neighbours.
    found = np.zeros((len(points), most, 2), np.int64)
    totals = np.full((len(points), most), -beam, np.float32)
    by_phone = np.ascontiguousarray(substituted.transpose(2, 0, 1), np.float32)
    arrays = trie.symbols, trie.first_child, tree.ending, tree.ahead, len(trie.levels), by_phone
    places = points, np.arange(len(points)) if openings is None else openings
    _spot(*arrays, filler.astype(np.float32), costs.deletion, *places, credit, beam, found, totals)
    ends, ranks = np.nonzero(found[:, :, 0])
    nodes, starts = found[ends, ranks].T
    saved = credit[points[ends]] - credit[points[starts]]
    return nodes, starts, ends, totals[ends, ranks] - tree.ending[nodes] - saved
