"""Save and load an estimator without pickle."""

import copy
import os
from pathlib import Path
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from sklattn._estimators.autoencoder import AttentionAutoencoder
from sklattn._estimators.classifier import AttentionClassifier
from sklattn._estimators.generator import AttentionGenerator
from sklattn._estimators.regressor import AttentionRegressor
from sklattn._estimators.selective import SelectiveClassifier
from sklattn._io import folder
from sklattn._io.state import Dispensable
from sklattn._process import require_keras

_KINDS = AttentionAutoencoder, AttentionClassifier, AttentionGenerator, AttentionRegressor
_ESTIMATORS: dict[str, Any] = {kind.__name__: kind for kind in _KINDS}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a folder of JSON and safetensors, with no pickle.

    Parameters
    ----------
    model : estimator
        One of the four attention estimators, or a ``SelectiveClassifier`` around ours. A pipeline
        or a subclass needs ``joblib.dump``.
    path : path
        A new or empty folder, or one that holds a model. That model stays whole until
        the new one is, and other files beside it are left alone.
    """
    selective = None
    if type(model) is SelectiveClassifier:
        check_is_fitted(model)
        selective, model = model, model.estimator_
    if type(model) not in _ESTIMATORS.values():
        raise TypeError(
            f"sklattn.save(model, path) writes only sklattn's four estimators, and this is a "
            f"{type(model).__name__}. Save a pipeline, a search or a subclass with joblib.dump."
        )
    check_is_fitted(model)
    state = model.__getstate__()
    state |= {name: None for name, value in state.items() if isinstance(value, Dispensable)}
    if name := model._fitted.spec.body.layer_name:
        state["body"] = {"layer_config": model._fitted.spec.body.layer_config}
        state["_fitted"]["spec"]["layer_objects"] = ()
        _require_safe(model, f"Register {name} with Keras, or save the model with joblib.dump.")
    if selective:
        own = {k: v for k, v in vars(selective).items() if k not in ("estimator", "estimator_")}
        state["selective"] = own | {"is_frozen": isinstance(selective.estimator, FrozenEstimator)}
    folder.write(Path(path).expanduser(), type(model).__name__, state)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the estimator that `save` wrote to the folder `path`.

    It runs no code from the files, and needs TensorFlow only if the body is a Keras layer.
    """
    index = Path(path).expanduser()
    name, state = folder.read(index)
    with folder.reading(index / folder.MANIFEST):
        model, own = _ESTIMATORS[name](), state.pop("selective", None)
        model.__setstate__(state)
        if model._fitted.task.kind != model._task_type.kind:
            raise KeyError("estimator")
        body = model._fitted.spec.body
        if body.layer_objects or (isinstance(model.body, dict) and model.body.get("layer_objects")):
            raise KeyError("body")
    if body.layer_name:
        _require_safe(model, "Import the module that registers it first.")
    if own is None:
        return model
    with folder.reading(index / folder.MANIFEST):
        given = FrozenEstimator(copy.copy(model)) if own.pop("is_frozen") else clone(model)
        selective = SelectiveClassifier(given)
        selective.__dict__ |= own | {"estimator_": model}
    return selective


def _require_safe(model: Any, advice: str) -> None:
    """Refuse a body that Keras cannot make from its own and its registered classes alone."""
    body = model._fitted.spec.body
    require_keras(f"A model whose body is the Keras layer {body.layer_name}")
    from sklattn._keras.custom import new_layer

    try:
        new_layer(body.layer_config)
    except (TypeError, ValueError) as error:
        raise TypeError(f"Keras cannot load the body {body.layer_name} safely. {advice}") from error
