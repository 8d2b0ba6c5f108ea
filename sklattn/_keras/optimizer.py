"""The default optimizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
from keras import ops

from sklattn._keras.startup import IS_TENSORFLOW
from sklattn._nn.ops import Tensor

if IS_TENSORFLOW:
    import tensorflow as tf


@keras.saving.register_keras_serializable("sklattn")
class LazyAdam(keras.optimizers.Adam):
    """Adam that leaves alone the embedding rows which a batch does not use."""

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        m, v = self._momentums[index], self._velocities[index]
        step = ops.cast(self.iterations + 1, "float32")
        rate = ops.convert_to_tensor(learning_rate, "float32")
        powers = self.beta_1**step, self.beta_2**step
        if IS_TENSORFLOW and not isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle,
                m=m.value.handle,
                v=v.value.handle,
                beta1_power=powers[0],
                beta2_power=powers[1],
                lr=rate,
                beta1=self.beta_1,
                beta2=self.beta_2,
                epsilon=self.epsilon,
                grad=gradient,
            )
            return

        def moments(g: Tensor, old_m: Tensor, old_v: Tensor) -> tuple[Tensor, ...]:
            new_m = self.beta_1 * old_m + (1 - self.beta_1) * g
            new_v = self.beta_2 * old_v + (1 - self.beta_2) * g * g
            size = rate * ops.sqrt(1 - powers[1]) / (1 - powers[0])
            return new_m, new_v, size * new_m / (ops.sqrt(new_v) + self.epsilon)

        name = self._trainable_variables[index].name
        if (rows := vars(self).get("_inputs", {}).get(f"{name}_rows")) is not None:
            # Each use of the table has given a gradient for the same rows.
            n_uses = tf.shape(gradient.values)[0] // tf.maximum(tf.size(rows), 1)
            shape = n_uses, tf.size(rows), variable.shape[1]
            summed = tf.reduce_sum(tf.reshape(gradient.values, shape), axis=0)
            old_m, old_v = tf.gather(m.value, rows), tf.gather(v.value, rows)
            new_m, new_v, change = moments(summed, old_m, old_v)
            self.assign(m, tf.IndexedSlices(new_m, rows))
            self.assign(v, tf.IndexedSlices(new_v, rows))
            # Reading and writing the rows is faster than TensorFlow's sparse subtraction.
            self.assign(variable, tf.IndexedSlices(tf.gather(variable, rows) - change, rows))
            return
        gradient, used = tf.convert_to_tensor(gradient) if IS_TENSORFLOW else gradient, True
        new_m, new_v, change = moments(gradient, m.value, v.value)
        if IS_TENSORFLOW or name.endswith("_table"):  # whose gradient was sparse
            used = ops.any(gradient != 0, axis=1, keepdims=True)
        self.assign(m, ops.where(used, new_m, m.value))
        self.assign(v, ops.where(used, new_v, v.value))
        self.assign_sub(variable, ops.where(used, change, 0))


@contextmanager
def knowing_rows(optimizer: Any, inputs: dict[str, Tensor]) -> Iterator[None]:
    """Show `optimizer` the inputs of the step that is traced, which name the tables' used rows."""
    vars(optimizer)["_inputs"] = inputs
    try:
        yield
    finally:
        del vars(optimizer)["_inputs"]


def slow_down(optimizer: Any, variables: list[keras.Variable], share: float) -> None:
    """Make a built `optimizer`, of whatever class, train `variables` at a `share` of its rate."""
    slow, update = set(map(optimizer._get_variable_index, variables)), optimizer.update_step

    def update_step(gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        factor = share if optimizer._get_variable_index(variable) in slow else 1.0
        update(gradient, variable, ops.multiply(learning_rate, factor))

    optimizer.update_step = update_step


def plain_optimizer(optimizer: Any) -> Any:
    """Return a Keras optimizer as its config, which for a class has no rate. A name stays."""
    if not isinstance(optimizer, type):
        is_instance = hasattr(optimizer, "get_config")
        return keras.optimizers.serialize(optimizer) if is_instance else optimizer
    return keras.optimizers.serialize(optimizer(learning_rate=0.1)) | {"config": {}}


def has_own_rate(optimizer: Any) -> bool:
    """Return whether `optimizer` is an instance, or the config of one."""
    plain = plain_optimizer(optimizer)
    return isinstance(plain, dict) and "learning_rate" in plain.get("config", {})


def new_optimizer(given: Any, rate: float | None) -> keras.optimizers.Optimizer:
    """Return a new optimizer of the `given` kind. Without a `rate`, it keeps its own."""
    if isinstance(given, str) and given.lower() == "adam":
        return LazyAdam(rate, name="adam")
    plain: Any = {"class_name": given.lower()} if isinstance(given, str) else plain_optimizer(given)
    kind: Any = given if isinstance(given, type) else type(given)
    config = plain.get("config", {}) | ({"learning_rate": float(rate)} if rate else {})
    if not isinstance(given, str | dict):  # whose class Keras may not know by name
        return kind.from_config(config)
    try:
        return keras.optimizers.get(plain | {"config": config})
    except (TypeError, ValueError):
        raise ValueError(
            f"optimizer={given!r} is unknown. Use the name of a Keras optimizer, such as 'adam' or "
            "'rmsprop', its class, or an instance."
        ) from None
