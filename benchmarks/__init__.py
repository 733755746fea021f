"""Measurements for docs/benchmarks.md. Run each from the repository's root: python -m benchmarks.NAME"""

import os

# Before numpy loads: every contestant gets one thread.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
os.environ["TQDM_DISABLE"] = "1"
