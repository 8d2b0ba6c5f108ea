"""Fit an autoencoder."""

from sklattn._clustering.objective import AutoencodingObjective
from sklattn._clustering.settings import AutoencoderSettings
from sklattn._clustering.task import Autoencoding
from sklattn._data.dataset import Dataset
from sklattn._model.fitted import Fitted
from sklattn._text.documents import Documents
from sklattn._training.fit import FitResult, fit_network
from sklattn._training.plan import Mode
from sklattn._training.prepare import prepare


def fit(
    data: Dataset,
    task: Autoencoding,
    settings: AutoencoderSettings,
    call: Mode = "fit",
    earlier: Fitted | None = None,
    epochs_done: int = 0,
    unlabelled: Documents | None = None,
) -> FitResult:
    """Train a new model, or go on from an `earlier` one."""
    objective = AutoencodingObjective(data, task, settings)
    return fit_network(prepare(objective, call, earlier, epochs_done, unlabelled))
