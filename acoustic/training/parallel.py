"""Spreads work over this machine's cores, or over a Dask cluster.

Jobs are cut by the data alone, and their results are added up in order, so that the number of
workers never changes a model.
"""

import gc
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import reduce
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")
_CONNECTING = 10  # Seconds.


def _one_thread() -> None:
    """BLAS rounds differently on other numbers of threads."""
    threadpool_limits(1)


def _start_worker(parent: int, thresholds: tuple[int, ...]) -> None:
    """Left alone, it would outlive a killed command by minutes."""
    gc.set_threshold(*thresholds)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def workers(jobs: int, cluster: str | None = None) -> Iterator[None]:
    """Within this, `spread` uses `jobs` processes, or the Dask scheduler at `cluster`."""
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if cluster:
            from distributed import Client

            client = stack.enter_context(Client(cluster, timeout=_CONNECTING))
            client.wait_for_workers(1, _CONNECTING)
            client.run(_one_thread)
            stack.enter_context(parallel_config("dask", n_jobs=-1))
        else:
            # joblib replaces a worker whose memory grows, as it does on loading the encoder.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            own = {"inner_max_num_threads": 1, "initializer": _start_worker}
            own["initargs"] = os.getpid(), gc.get_threshold()
            stack.enter_context(parallel_config("loky", n_jobs=jobs, **own))
        try:
            yield
        except BrokenExecutor as error:
            raise OSError(
                "a worker process died, perhaps for want of memory. Run the command again, with "
                "fewer jobs, and it goes on where it was"
            ) from error


def local_threads() -> int:
    return int(min(effective_n_jobs(None), os.cpu_count() or 1))


def on_threads(even_on_a_cluster: bool = False) -> AbstractContextManager[Any]:
    """For kernels that release the interpreter. Threads send no arrays to each other."""
    if "Dask" in type(get_active_backend()[0]).__name__ and not even_on_a_cluster:
        return nullcontext()
    return parallel_config("threading", n_jobs=local_threads())


def spread(function: Callable[..., Result], items: Iterable[Any], *same: Any) -> Iterator[Result]:
    """`function(item, *same)` for each item, in order."""
    run = Parallel(return_as="generator", max_nbytes=None, batch_size=1)
    return iter(run(delayed(function)(item, *same) for item in items))


def summed(function: Callable[..., tuple[Any, ...]], items: Iterable[Any], *same: Any) -> Any:
    """Map and reduce: each job gives a tuple of accumulators, and they are added up."""

    def add(totals: tuple[Any, ...], more: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(total + part for total, part in zip(totals, more, strict=True))

    return reduce(add, spread(function, items, *same))
