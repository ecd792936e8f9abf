"""Three ways to divide the garbage class, whose requests have little in common, into subclasses.

Each takes the requests' terms as rows of 0 and 1, the number of subclasses, and a function that
gives the training accuracy of any division.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from acoustic.mixtures import Indices

Fitness = Callable[[Indices], float]
Genes = NDArray[Any]
POPULATION, GENERATIONS = 50, 50  # The paper's.
_TOURNAMENT = 3
_MOST_FOR_WARD = 3000  # It needs the distance of every pair. The rest join the nearest subclass.


def _nearest(rows: sparse.csr_array, codes: Genes) -> Indices:
    return np.asarray(((codes**2).sum(axis=1) - 2 * (rows @ codes.T)).argmin(axis=1))


def _own_terms(rows: sparse.csr_array) -> sparse.csr_array:
    return rows[:, np.unique(rows.indices)]


def ward(rows: sparse.csr_array, count: int, fitness: Fitness) -> Indices:
    """Between rows of 0 and 1, the Hamming distance is the squared Euclidean one."""
    from sklearn.cluster import AgglomerativeClustering

    rows = _own_terms(rows)
    sample = rows[:: -(-rows.shape[0] // _MOST_FOR_WARD)].toarray()
    division: Indices = AgglomerativeClustering(count, linkage="ward").fit_predict(sample)
    if len(sample) == rows.shape[0]:
        return division
    return _nearest(rows, np.array([sample[division == n].mean(axis=0) for n in range(count)]))


def evolve(draw: Callable[[], Genes], fitness: Fitness, rng: np.random.Generator) -> Genes:
    """Tournament selection, uniform crossover, and weak mutation: a third of a gene a child."""
    population = [draw() for _ in range(POPULATION)]
    merits = np.array([fitness(one) for one in population])
    for _ in range(GENERATIONS):
        children = [population[merits.argmax()]]
        while len(children) < POPULATION:
            rivals = rng.integers(POPULATION, size=(2, _TOURNAMENT))
            mother, father = (population[own[merits[own].argmax()]] for own in rivals)
            child = mother.copy()
            crossed, mutated = rng.random((2, len(child))) < [[0.5], [1 / (3 * len(child))]]
            child[crossed] = father[crossed]
            if mutated.any():
                child[mutated] = draw()[mutated]
            children.append(child)
        population, merits = children, np.array([fitness(one) for one in children])
    return population[merits.argmax()]


def genetic(rows: sparse.csr_array, count: int, fitness: Fitness) -> Indices:
    """A gene is one request's subclass."""
    rng = np.random.default_rng(0)
    return evolve(lambda: rng.integers(count, size=rows.shape[0]), fitness, rng)


def quantised(rows: sparse.csr_array, count: int, fitness: Fitness) -> Indices:
    """A gene is a code vector, at first the mean of a few requests. Each joins the nearest."""
    rng, rows = np.random.default_rng(0), _own_terms(rows)

    def draw() -> Genes:
        few = rows[rng.integers(rows.shape[0], size=3 * count)].toarray()
        return few.reshape(count, 3, -1).mean(axis=1)

    return _nearest(rows, evolve(draw, lambda codes: fitness(_nearest(rows, codes)), rng))


SPLITTERS = {"ward": ward, "genetic": genetic, "vq": quantised}
