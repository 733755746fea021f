"""onnxruntime, on the CPU, within this process's share of the cores, and without its telemetry."""

from __future__ import annotations

import os
from typing import Any

from ..errors import require
from .cores import allowed_threads


def require_runtime(purpose: str, extra: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Otherwise onnxruntime reports to Microsoft on import.
    return require("onnxruntime", purpose, extra)


def new_session(runtime: Any, weights: bytes | str) -> Any:
    runtime.disable_telemetry_events()  # It may have been imported before we set the variable.
    options = runtime.SessionOptions()
    options.intra_op_num_threads = allowed_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(weights, options, ["CPUExecutionProvider"])
