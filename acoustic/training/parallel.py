"""Spreads work over the threads that `joblib.parallel_config` allows."""

from collections.abc import Iterable, Iterator
from typing import Any

from joblib import Parallel, effective_n_jobs


def in_threads(jobs: Iterable[Any]) -> Iterator[Any]:
    """The results of `joblib.delayed` calls, in order."""
    # When threads are only preferred, joblib ignores the configured number unless it is passed.
    return iter(Parallel(effective_n_jobs(None), prefer="threads", return_as="generator")(jobs))
