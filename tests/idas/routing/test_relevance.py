import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from idas.routing import garbage
from idas.routing.method import Lesson, Request
from idas.routing.relevance import RULES, TermRelevance, estimate


def lesson(texts, labels, garbage=-1):
    return Lesson(list(map(Request, texts)), np.array(labels), garbage)


@given(st.integers(0, 10_000))
def test_relevance_follows_the_formula(seed):
    rng, classes = np.random.default_rng(seed), np.arange(13) % 4
    present = rng.random((13, 6)) < 0.4
    present[rng.integers(13)] = True
    best, r, c = estimate(sparse.csr_array(present.astype(float)), classes)
    for term in range(6):
        t = [present[classes == i, term].mean() for i in range(4)]
        others = sum(t) - max(t)
        assert (t[best[term]], r[term]) == pytest.approx((max(t), max(t)))
        assert c[term] == pytest.approx((max(t) - others / 3) / sum(t))


# In class 0, "bill" has R = 1 and C = 1/3, and "pay" has R = 1/2 and C = 1.
@pytest.mark.parametrize(
    ("rule", "score"),
    list(zip(RULES, [1 / 3 + 1 / 2, 1 / 2, 1 / 3 + 1, 1, 1 + 1 / 2], strict=True)),
)
def test_each_decision_rule(rule, score):
    model = TermRelevance.fit(
        lesson(["pay bill", "bill", "bill fault", "fault"], [0, 0, 1, 1]), rule
    )
    assert model.scores([Request("Pay the bill!")])[0] == pytest.approx([score, 0])


def test_only_the_best_terms_of_a_class_are_kept():
    taught = lesson(["pay bill now", "pay bill", "pay", "fault"], [0, 0, 0, 1])
    assert TermRelevance.fit(taught, kept=2).terms.tolist() == [b"bill", b"fault", b"pay"]


@pytest.mark.parametrize("splitter", garbage.SPLITTERS)
def test_subclasses_let_a_mixed_garbage_class_be_found(splitter, monkeypatch):
    """Each garbage word is commoner in some route than in the garbage as a whole."""
    monkeypatch.setattr(garbage, "POPULATION", 16)
    monkeypatch.setattr(garbage, "GENERATIONS", 10)
    texts = ["bill", "bill pay", "bill today", "bill pay today", "bill today pay"]
    texts += ["fault", "fault line", "fault again", "fault line again", "fault again line"]
    taught = lesson([*texts, *["today"] * 4, *["again"] * 4], [0] * 5 + [1] * 5 + [2] * 8, 2)

    def found(**options):
        model = TermRelevance.fit(taught, **options)
        return model.scores([Request("today"), Request("again")]).argmax(axis=1).tolist()

    assert found(splitter=None) == [0, 1]
    assert found(splitter=splitter, subclasses=2) == [2, 2]
