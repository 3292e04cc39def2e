"""How much of a large array to take at a time. These sizes affect speed and memory, not results."""

from collections.abc import Iterator

#: Values that stay in the processor's cache, together with a working copy.
CACHE = 1 << 18
#: Values that are worth a thread's time, and whose temporary copies are still modest.
BATCH = 1 << 22
#: Values that may be kept in memory in single precision, to save making them again.
KEPT = 60_000_000


def spans(count: int, length: int, size: int, least: int = 1) -> Iterator[slice]:
    """Slices of `count` vectors of this length, each of about `size` values."""
    step = max(least, size // max(length, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
