"""Start Keras, and say what it runs on."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import metadata


@contextmanager
def _quiet_start() -> Iterator[None]:
    """Keep TensorFlow's start-up notes, which its C++ code writes, off the terminal.

    It writes them at any log level, so only the level 0 is taken to ask for them.
    """
    level = "TF_CPP_MIN_LOG_LEVEL"
    with ExitStack() as undo:
        if "tensorflow" not in sys.modules and os.environ.get(level) != "0":
            if level not in os.environ:
                os.environ[level] = "3"  # read once, on import
                undo.callback(os.environ.pop, level, None)
            with suppress(OSError), open(os.devnull, "w") as null:
                terminal = os.dup(2)
                undo.callback(os.close, terminal)
                undo.callback(os.dup2, terminal, 2)
                os.dup2(null.fileno(), 2)
        yield


def _share_the_machine() -> None:
    """Honour a worker's thread limit and let several fits share a GPU.

    TensorFlow accepts these only before it starts; a choice already made stands.
    """
    with suppress(RuntimeError, ValueError):
        threads, config = os.environ.get("OMP_NUM_THREADS", ""), tf.config.threading
        for kind in ("intra", "inter") if threads.isdigit() else ():
            name = f"{kind}_op_parallelism_threads"
            variable = f"TF_NUM_{kind.upper()}OP_THREADS"
            if not (os.getenv(variable) or getattr(config, f"get_{name}")()):
                getattr(config, f"set_{name}")(int(threads))
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)


def _take_gpu_memory_on_demand() -> None:
    """Start JAX without its usual three quarters of the card, unless the user has chosen."""
    import jax

    with ExitStack() as undo:
        if (name := "XLA_PYTHON_CLIENT_PREALLOCATE") not in os.environ:
            os.environ[name] = "false"  # read once, when the first device is used
            undo.callback(os.environ.pop, name, None)
        jax.devices()


with _quiet_start():
    import keras

    IS_TENSORFLOW = keras.config.backend() == "tensorflow"
    if IS_TENSORFLOW:
        import tensorflow as tf

        _share_the_machine()

#: JAX compiles once per shape, so its batches are padded to a few shapes.
FEW_SHAPES = keras.config.backend() == "jax"
if FEW_SHAPES:
    _take_gpu_memory_on_demand()


def has_gpu() -> bool:
    if IS_TENSORFLOW:
        return bool(tf.config.get_visible_devices("GPU"))
    if not FEW_SHAPES:  # on another back end, we predict in NumPy
        return False
    import jax

    return jax.default_backend() == "gpu"


def trains_on_gpu() -> bool:
    """Return the same for a fit. Refuse a back end that cannot, and tell of an idle GPU."""
    if not (IS_TENSORFLOW or FEW_SHAPES):
        raise RuntimeError(
            f"sklattn trains on TensorFlow or JAX, but Keras runs on {keras.config.backend()} "
            "here. Set KERAS_BACKEND=tensorflow before it starts. Prediction works as it is."
        )
    if not has_gpu():
        _warn_of_an_unusable_gpu()
    return has_gpu()


@cache
def _warn_of_an_unusable_gpu() -> None:
    is_hidden = os.getenv("CUDA_VISIBLE_DEVICES") in ("", "-1") or (
        tf.config.list_physical_devices("GPU") if IS_TENSORFLOW else os.getenv("JAX_PLATFORMS")
    )
    # Of the packages that the extra installs, this one does not come with PyTorch.
    has_extra = any(metadata.distributions(name="nvidia-cuda-nvcc-cu12"))
    if is_hidden or not (has_extra or shutil.which("nvidia-smi")):
        return
    cure = "Install JAX's CUDA build, as in pip install 'jax[cuda12]'"
    if IS_TENSORFLOW:
        cure = "It needs Linux and sklattn's extra 'gpu'. TF_CPP_MIN_LOG_LEVEL=0 shows the cause"
    warnings.warn(
        f"This machine has NVIDIA's driver or libraries, but Keras finds no GPU, so it trains on "
        f"the CPU. {cure}. To choose the CPU, set CUDA_VISIBLE_DEVICES=-1.",
        stacklevel=2,
    )
