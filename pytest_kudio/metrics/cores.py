"""How much of the machine this process may use."""

from __future__ import annotations

import os


def spare_cores() -> int:
    """Within a container's quota, and shared among xdist's workers."""
    import loky

    return max(1, loky.cpu_count() // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))


def allowed_threads() -> int:
    """For a library that does not read OMP_NUM_THREADS, which users and our own pool set."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(asked) if asked.isdecimal() and int(asked) else spare_cores()
