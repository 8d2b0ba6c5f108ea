"""A user's own layer and loss."""

import inspect
import json
import random
import threading
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from sklattn._nn.ops import Tensor
from sklattn._nn.spec import Body

#: These run code, or read files, that their config names.
_UNSAFE = "Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"
_seeding = threading.Lock()


def plain_layer(layer: Any) -> dict[str, Any]:
    """Return the fields of a `Body` for `layer`. Unlike a layer, they clone and pickle anywhere."""
    inner = layer._flatten_layers()
    held = [v for own in inner for name, v in vars(own).items() if not hasattr(type(own), name)]
    functions = filter(inspect.isfunction, held)
    objects = [*map(type, inner), *(f for f in functions if "<" not in f.__qualname__)]
    config = keras.saving.serialize_keras_object(layer)
    config.pop("build_config", None)
    return {"layer_config": json.dumps(config), "layer_objects": tuple(objects)}


def new_layer(config: str, objects: tuple[Any, ...] = ()) -> Any:
    """Undo `plain_layer`. Without the user's own `objects`, the config is not trusted."""

    def checked(part: dict[str, Any]) -> dict[str, Any]:
        if not objects and (part.get("class_name") in _UNSAFE or "vocabulary" in part):
            raise TypeError(f"{part.get('class_name', 'A lookup')} could run code or read files")
        return part

    known = {keras.saving.get_registered_name(own): own for own in objects}
    known |= {own.__name__: own for own in objects}
    parsed = json.loads(config, object_hook=checked)
    return keras.saving.deserialize_keras_object(parsed, known, safe_mode=not objects)


def built_layer(body: Body, n_in: int, seed: int) -> tuple[Any, int, bool]:
    """Return a new copy of the user's layer, its width, and whether it takes a mask."""
    with _seeding:  # a layer without seeds draws them from Python's stream, which is put back
        state = random.getstate()
        try:
            random.seed(seed)
            layer = new_layer(body.layer_config, body.layer_objects)
            shape: Any = getattr(layer(ops.zeros((2, 7, n_in))), "shape", ())
        finally:
            random.setstate(state)
    if len(shape) != 3 or tuple(shape[:2]) != (2, 7):
        raise ValueError(
            f"The body {type(layer).__name__} maps (2, 7, {n_in}) to {tuple(shape)}, but must give "
            'a vector for each step. Set padding="same", or return_sequences=True.'
        )
    return layer, shape[2], "mask" in inspect.signature(layer.call).parameters


def row_loss(given: Any, task: Any) -> Callable[[Tensor, Tensor], Tensor]:
    """Return what maps a network's targets and outputs to the `given` loss of each row.

    That loss sees numbers in the units of y, or 0/1 columns beside probabilities.
    """
    loss = given() if isinstance(given, type) else keras.losses.get(given)
    name = getattr(loss, "__name__", type(loss).__name__).lower()
    takes_logits = isinstance(loss, keras.Loss) and loss.get_config().get("from_logits")

    def of_rows(targets: Tensor, outputs: Tensor) -> Tensor:
        if task.kind == "regression":
            scale, mean = np.float32(task.scale), np.float32(task.mean)
            # The gradient of tiny numbers would vanish beside the optimizer's epsilon.
            gain, fixed = np.float32(task.scale.clip(1e-9, 1) ** -2), ops.stop_gradient(outputs)
            outputs = fixed + (outputs - fixed) * gain
            targets, outputs = targets * scale + mean, outputs * scale + mean
        else:
            if "sparse" in name and len(targets.shape) == 2:
                targets = ops.argmax(targets, axis=1)
            elif "sparse" not in name and len(targets.shape) == 1:
                targets = ops.one_hot(targets, outputs.shape[1])
            is_one = task.indicator_dtype is None
            squash = keras.activations.softmax if is_one else keras.activations.sigmoid
            outputs = outputs if takes_logits else squash(outputs)
        found = (loss.call if isinstance(loss, keras.Loss) else loss)(targets, outputs)
        return ops.mean(found, axis=-1) if len(found.shape) == 2 else found

    return of_rows
