"""The descriptions of the parameters and attributes that several estimators have."""

import re
from collections.abc import Mapping
from textwrap import indent
from typing import Any

_PARAMETERS = """
encoder : str or path
    A pretrained transformer for the model to read, which makes it more accurate, larger and
    slower. Start with ``"hf://sentence-transformers/all-MiniLM-L6-v2"``. It may also be
    ``"hf://owner/model@revision"``, or a folder.
side_columns : list of str or int
    The names or positions of columns of X that hold categories or numbers, not text. A named
    column of numbers is a side column without being listed.
epochs : int or "auto"
    The most passes over the rows. "auto" takes fewer the more rows there are. It gives a
    classifier or a regressor that has not fitted them further ones, without dropout.
random_state : int or RandomState
    Seeds the weights, the dropout, the batches and the validation split.
attention : bool or str
    How the body's outputs for the words become one vector. "weighted_average" (True) learns a
    weight for each word, and suits nearly all data. "featurewise" weighs the words anew for
    each feature, by their positions, and "featurewise_shared" averages those weights; both need
    a fixed length. False takes each feature's maximum, and cannot ``explain``.
attention_position : {"after", "before"}
    "after" weighs the RNN's outputs. "before" scales its inputs instead, and then the answer
    cannot be split among the words.
linear : bool or "auto"
    Mix a linear model over the TF-IDF of words, pairs and character n-grams into the outputs.
    "auto" leaves it out if the held-out rows give it no share.
body : {"rnn", "cnn", "transformer"} or Keras layer
    What reads each word in its context. A layer maps (batch, steps, features) to (batch, steps,
    any features). Each fit builds a new one from its config, and the model then needs Keras.
n_layers : int
    Layers of the body, with residual connections.
n_heads : int
    Heads of the weighted-average attention, and of a transformer's self-attention.
loss : str, function or Keras loss
    It gets 0/1 columns and probabilities, or numbers in the units of y. ``linear="auto"`` is then
    off, and the only calibration shifts numbers to lower this loss.
rnn_type : {"lstm", "gru"}
    The recurrent cell. The two are about as accurate and as quick, and a GRU has fewer weights.
analyzer : {"word", "char"}
    Read words, or characters with their case, spaces and marks, as names, codes and URLs need.
bidirectional : bool
    Read the text in both directions.
embed_size : int
    Features per word. Pretrained vectors are projected to this size.
hidden_size : int
    Features of the body's output, per direction.
vocab_size : int
    The most words with an embedding of their own, counting two reserved ids.
max_length : int
    The most words that are read of a row. None reads a text whole, except that a network which
    needs a fixed length, as feature-wise attention does, reads 1,000 words. An autoencoder then
    reads 128, and a generator 200.
embeddings : path, mapping or str
    Pretrained vectors: a GloVe, word2vec or fastText file, a word-to-vector mapping, or a model
    such as model2vec's, as a folder or ``"hf://owner/model"``.
freeze_embeddings : bool
    Keep the pretrained vectors as they are.
freeze_encoder : bool
    Keep the encoder as it is, and encode each text once. False fine-tunes it, best on a GPU.
encoder_learning_rate : float
    The peak of the encoder's rate in fine-tuning.
encoder_prefix : str
    What the encoder reads before each text, such as E5's ``"query: "``.
encoder_cache : path
    A folder for a frozen encoder's states: for more than memory holds, and to share them
    between the processes of ``n_jobs`` or between runs.
dropout : float
    Dropout on the embeddings and before the output layer.
recurrent_dropout : float
    Dropout on the RNN's state. Above 0, it turns the fast kernels off.
l2 : float
    Penalty on the attention and output kernels.
batch_size : int or "auto"
    Rows per step. "auto" grows with the number of rows.
learning_rate : float or "auto"
    The peak of a rate that warms up, holds, and then falls to 0. "auto" goes with the automatic
    epochs and batch size. Otherwise it is 0.002, or 0.004 for an autoencoder or a generator.
optimizer : str or Keras optimizer
    A name, a class or an instance. An instance is copied for each fit, and keeps its own rate
    unless ``learning_rate`` is set.
callbacks : list of Keras callbacks
    Copied for each fit. ``sklattn.save`` leaves them out.
early_stopping : bool or "auto"
    Hold rows out, and keep the weights of the epoch that does best on them. "auto" also lets
    ``refit`` win those rows back.
scoring : str or callable
    A scikit-learn scorer of the network, which chooses the epoch in place of the loss.
refit : bool or "auto"
    "auto" lets the held-out rows join the last epochs. True trains again from the start on all
    rows, and False never trains on them.
validation_fraction : float
    The share of rows held out, unless ``fit`` is given ``X_val``.
patience : int or "auto"
    Epochs without a better validation before stopping. "auto" is half of the epochs, and at
    least 2.
mixed_precision : bool
    Fine-tune the encoder in bfloat16, for a GPU. The RNNs stay in float32.
checkpoint_dir : path
    Save the training's state here after each epoch; the same call resumes from it.
warm_start : bool
    Let ``fit`` train on from the fitted model. A classifier must keep its classes.
verbose : int
    1 prints the plan of a fit, and shows a progress bar.
"""

_ATTRIBUTES = """\
model_ : keras.Model
    The network.
tokenizer_ : TextTokenizer
    The vocabulary.
history_ : DataFrame
    One row for every epoch, with its logs. ``val_loss`` is NaN where no rows were held out.
    ``phase`` is "train", "refit", or "update" for an update.
n_iter_ : int
    The rows of ``history_``.
callbacks_ : list of Keras callbacks
    The copies of ``callbacks`` that ran. A pickle leaves them out.
embedding_coverage_ : float
    The share of the training text's words that have a pretrained vector.
"""

_WITH_TARGETS = """\
target_column_ : str or None
    The name of y, if that was a named Series. The command looks for true answers there.
"""

_SUPERVISED = """\
linear_share_ : float
    The linear part's share of the outputs, from 0 to 0.9. The network has the rest.
target_names_ : list of str or None
    The name of each column of the predictions, if y was a table with several columns. A
    later y is matched to them by name.
intercept_ : ndarray of shape (n_outputs,)
    What the contributions of ``explain(X, target=)`` leave out.
"""


def completed(docstring: str, defaults: Mapping[str, Any]) -> str:
    """Fill in each ``{parameter}``, all that are not described at ``{others}``, and attributes."""
    parts = {"attributes": _ATTRIBUTES, "with_targets": _WITH_TARGETS, "supervised": _SUPERVISED}
    parts["others"] = ""
    for name, kind, text in re.findall(r"(?m)^(\w+) : (.*)\n((?:    .*\n)+)", _PARAMETERS):
        if name in defaults and f" {name} : " not in docstring:
            default = repr(defaults[name]).replace("'", '"')
            parts[name] = f"{name} : {kind}, default={default}\n{text}"
            parts["others"] += "" if f"{{{name}}}" in docstring else parts[name]
    return re.sub(r"(?m)^( *)\{(\w+)\}\n", lambda own: indent(parts[own[2]], own[1]), docstring)
