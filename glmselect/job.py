"""A job: how one call reports its progress, and the threads, processes or cluster that it uses."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import islice
from numbers import Integral
from threading import RLock
from time import monotonic
from typing import Any, Self, TypeVar

import numpy as np

from glmselect.arrays import Floats
from glmselect.errors import InputError
from glmselect.progress import Progress, ProgressOption

T = TypeVar("T")
R = TypeVar("R")

WORTH_SPREADING = 3.0  # seconds of work that repay starting processes
CHUNK_SECONDS = 0.25


class _BlasLimits:
    """BLAS has one setting for the whole process. The strictest of the jobs under way holds."""

    def __init__(self) -> None:
        self._lock, self._wanted = RLock(), list[int]()
        self._limiter: Any = None

    @cached_property
    def _controller(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def __call__(self, threads: int) -> Iterator[None]:
        self._change(self._wanted.append, threads)
        try:
            yield
        finally:
            self._change(self._wanted.remove, threads)

    def _change(self, edit: Callable[[int], None], threads: int) -> None:
        with self._lock:
            edit(threads)
            if self._limiter is not None:
                self._limiter.restore_original_limits()
            self._limiter = (
                self._controller.limit(limits=min(self._wanted)) if self._wanted else None
            )


_limit_blas = _BlasLimits()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Job:
    """Every way of spreading work returns results in order, so that none changes an answer."""

    def __init__(
        self,
        progress: ProgressOption = False,
        n_jobs: int | None = 1,
        client: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> None:
        if isinstance(n_jobs, int | np.integer) and n_jobs < 0:  # as in joblib, -2 spares one core
            n_jobs = None if n_jobs == -1 else max(_cores() + 1 + n_jobs, 1)
        if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs > 0):
            raise InputError(f"n_jobs must be a positive number, or -1 for all, not {n_jobs!r}.")
        if client is not None and not hasattr(client, "scatter"):
            raise InputError(f"client must be a dask.distributed.Client, not {client!r}.")
        self.progress, self.n_jobs, self.client = Progress(progress), n_jobs, client
        self.checkpoint, self._exits = checkpoint, ExitStack()

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (False, self.n_jobs)  # a bar or a cluster belongs to one call

    def __enter__(self) -> Self:
        self._exits.enter_context(self.progress)
        if self.n_jobs is not None:
            self._exits.enter_context(_limit_blas(self.n_jobs))
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()
        self.client = None  # a result's tables may be worked out after the cluster has closed

    def in_threads(
        self, work: Callable[[T], R], items: Sequence[T], stage: str = ""
    ) -> Iterator[R]:
        """`work` on each item. Each thread's matrix products keep to one core."""
        threads = min(self.n_jobs or _cores(), len(items))
        with ExitStack() as stack:
            results: Iterator[R] = map(work, items)
            if threads > 1:
                stack.enter_context(_limit_blas(1))
                pool = stack.enter_context(ThreadPoolExecutor(threads))
                results = _in_order((pool.submit(work, item) for item in items), 2 * threads)
            for done, result in enumerate(results, 1):
                if stage:
                    self.progress(stage, done, len(items))
                yield result

    def on_cluster(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """`work` on each item: on the cluster if there is one, and otherwise in threads."""
        if self.client is None:
            yield from self.in_threads(work, items)
            return
        # As the result of a task, rather than scattered, `work` is rebuilt if its worker dies.
        shared = self.client.submit(_unpickled, _pickled(work), pure=False)
        futures = (self.client.submit(_call, shared, item, pure=False) for item in items)
        yield from _in_order(futures, 4 * max(sum(self.client.nthreads().values()), 2))

    def replicate(self, work: Callable[[Sequence[int]], Floats], count: int, stage: str) -> Floats:
        """The rows that `work` makes for the numbers below `count`, in processes if it is slow."""
        results, done, seconds = [], 0, 0.0
        while done < min(count, 2):  # the first loads compiled code, so the second shows the pace
            started = monotonic()
            results.append(work([done]))
            done, seconds = done + 1, max(monotonic() - started, 1e-6)
        size = max(1, min(int(CHUNK_SECONDS / seconds), count // 8))
        chunks = [range(start, min(start + size, count)) for start in range(done, count, size)]
        brief = self.n_jobs is None and seconds * (count - done) < WORTH_SPREADING
        if self.client is not None:
            outputs = self.on_cluster(work, chunks)
        elif self.n_jobs == 1 or brief:
            outputs = map(work, chunks)
        else:
            from joblib import Parallel, delayed

            outputs = Parallel(self.n_jobs or -1, return_as="generator")(map(delayed(work), chunks))
        for output in outputs:
            results.append(output)
            done += len(output)
            self.progress(stage, done, count)
        return np.concatenate(results)


def _in_order(futures: Iterable[Future[R]], ahead: int) -> Iterator[R]:
    """Results, with only so many tasks submitted at once, so that memory and cancelling keep up."""
    futures = iter(futures)
    waiting = deque(islice(futures, ahead))
    try:
        while waiting:
            yield waiting.popleft().result()
            waiting.extend(islice(futures, 1))
    finally:
        for future in waiting:
            future.cancel()


def _pickled(work: object) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(work)


def _unpickled(content: bytes) -> Any:
    import pickle

    return pickle.loads(content)


def _call(work: Callable[[T], R], item: T) -> R:
    return work(item)
