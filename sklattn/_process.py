"""What this process can do: Keras may be missing or have lost its threads, and stderr be a file."""

import os
import sys
from importlib.util import find_spec

_forked_after_start = False


def _back_end_has_started() -> bool:
    """An import alone starts no threads. Neither back end has a public way to tell."""
    if eager := sys.modules.get("tensorflow.python.eager.context"):
        context = eager.context_safe()
        if context is not None and context._initialized:
            return True
    bridge = sys.modules.get("jax._src.xla_bridge")
    return bridge is not None and bool(bridge._backends)


def _note_fork() -> None:
    global _forked_after_start
    _forked_after_start = _back_end_has_started()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def keras_is_running() -> bool:
    """Return whether Keras has been imported, and still works in this process."""
    return "keras" in sys.modules and not _forked_after_start


def forked_after_start() -> bool:
    """Return whether this process is a copy of one that had started a back end."""
    return _forked_after_start


def require_keras(purpose: str) -> None:
    """Refuse `purpose` where Keras is missing, or where it would hang."""
    if find_spec("keras") is None or find_spec("scikeras") is None:
        raise ImportError(
            f"{purpose} needs TensorFlow, Keras and SciKeras, which sklattn-lite leaves out. "
            "Install the full package in its place: pip uninstall sklattn-lite, then pip "
            "install sklattn."
        )
    if find_spec("tensorflow") is None and find_spec("jax") is None:
        raise ImportError(
            f"{purpose} needs TensorFlow, which has no wheels past Python 3.14, for Intel Macs or "
            "for Windows on ARM. Use an older Python or another machine, or install JAX and set "
            "KERAS_BACKEND=jax. Prediction works here."
        )
    if _forked_after_start:
        raise RuntimeError(
            f"{purpose} would hang: this process was forked after TensorFlow or JAX started, and "
            "their threads do not survive a fork. Start it with multiprocessing's 'spawn' or "
            "'forkserver' method, as joblib's default does, or fork before anything trains. "
            "Prediction works here."
        )


def shows_bars() -> bool:
    """Return whether a progress bar can be redrawn: in a terminal or a notebook, not in a log."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
