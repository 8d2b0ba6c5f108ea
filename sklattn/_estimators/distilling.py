"""Teach one of our estimators what any fitted model answers."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import r2_score

from sklattn._clustering.task import Autoencoding
from sklattn._data.dataset import Dataset
from sklattn._data.near_copies import near_copies_in
from sklattn._data.split import split_rows
from sklattn._estimators.autoencoder import AttentionAutoencoder
from sklattn._estimators.classifier import AttentionClassifier
from sklattn._estimators.regressor import AttentionRegressor
from sklattn._estimators.supervised import SupervisedAttention
from sklattn._estimators.teacher import Teacher
from sklattn._limits import MIN_ROWS_TO_DISTILL
from sklattn._pipelines import steps_of
from sklattn._process import require_keras
from sklattn._supervised.tasks.classification import Classification
from sklattn._supervised.tasks.regression import Regression
from sklattn._text.documents import Documents
from sklattn._text.inputs import listed_columns, read_input

_STUDENTS: dict[str, Any] = {
    "classification": AttentionClassifier,
    "regression": AttentionRegressor,
    "autoencoding": AttentionAutoencoder,
}


def distill(
    teacher: Any, X: Any, *, student: Any = None, random_state: Any = None, verbose: int = 0
) -> Any:
    """Return a fitted sklattn estimator that answers as `teacher` does.

    Parameters
    ----------
    teacher : fitted estimator or pipeline
        A classifier teaches through ``predict_proba``, ``decision_function`` or ``predict``, the
        first that it has. A regressor teaches its outputs, a transformer its vectors, and a
        clusterer its clusters. It is asked about each row of X once, 1,000 rows at a time.
    X : text, or a table
        At least 20 rows, and better thousands, like those that the student will meet.
    student : AttentionClassifier, AttentionRegressor or AttentionAutoencoder, default=None
        It is cloned for its parameters, but an autoencoder gets the teacher's ``n_components``.
        None is the kind that suits the teacher, with its defaults.
    random_state : int or RandomState, default=None
        Takes the place of the student's.
    verbose : int, default=0
        1 shows progress bars, as the student's own ``verbose`` does.

    Returns
    -------
    estimator
        Its ``teacher_agreement_`` is measured on rows that it never trains on: for labels the
        share of those rows on which the two agree, and for numbers and vectors R². Any further
        training removes that attribute.

    Examples
    --------
    >>> from sklattn import distill
    >>> from sklattn.baselines import tfidf_classifier
    >>> teacher = tfidf_classifier().fit(["great film", "dull film"], ["good", "bad"])
    >>> texts = [f"{word} film, {n}" for n in range(20) for word in ("great", "dull")]
    >>> distill(teacher, texts, random_state=0).teacher_agreement_
    1.0
    """
    require_keras("Training")
    asked = Teacher.of(teacher, getattr(getattr(student, "_task_type", None), "kind", None))
    model = _student_for(asked, student, X)
    if random_state is not None:
        model.set_params(random_state=random_state)
    if verbose:
        model.set_params(verbose=verbose)
    model._validate_params()
    documents = read_input(model, X, reset=True)
    rows, held = _split(documents, model)
    answers = asked.answers(X, len(documents), bool(model.verbose))
    data, unseen = Dataset(documents[rows], weights=np.ones(len(rows))), documents[held]
    if asked.kind == "classification":
        task, probabilities = asked.classification(answers)
        predicted = _learn_labels(model, data, task, probabilities[rows], unseen)
        same = predicted == _choices(task, probabilities[held])
        agreement = same.reshape(len(held), -1).all(axis=1).mean()
    else:
        learn = _learn_numbers if asked.kind == "regression" else _learn_vectors
        predicted = learn(model, data, answers[rows], unseen)
        agreement = r2_score(answers[held], predicted, multioutput="variance_weighted")
    model.teacher_agreement_ = float(agreement)
    if isinstance(model, SupervisedAttention):
        _inherit(model, steps_of(asked.model)[-1])
    return model


def _inherit(student: Any, teacher: Any) -> None:
    """The student owes the teacher's labels too, so ``suggest`` must not ask for them again."""
    student.target_column_ = getattr(teacher, "target_column_", None)
    taught_by = getattr(teacher, "_fitted", None)
    own, given = (getattr(fitted, "store", None) for fitted in (student._fitted, taught_by))
    if own and given:
        student._fitted = replace(student._fitted, store=replace(own, learned=given.learned))


def _student_for(teacher: Teacher, student: Any, X: Any) -> Any:
    kind = _STUDENTS[teacher.kind]
    if student is not None and not isinstance(student, kind):
        raise TypeError(f"This teacher needs a student such as {kind.__name__}(); got {student!r}.")
    if getattr(student, "objective", "topics") != "topics":
        raise ValueError('A student learns vectors only with objective="topics".')
    model = kind() if student is None else clone(student)
    if hasattr(model, "side_columns") and (inherited := _side_columns_of(teacher.model, X)):
        own = listed_columns(model.side_columns)
        model.set_params(side_columns=own + [column for column in inherited if column not in own])
    return model


def _side_columns_of(teacher: Any, X: Any) -> list[Any]:
    """Return the columns of X that a teacher of ours was told to read as side columns."""
    *before, last = steps_of(teacher)
    asked = listed_columns(getattr(last, "side_columns", None))
    if not before:
        return asked
    # Earlier steps may have moved the columns, so only their names can be trusted.
    names = list(getattr(last, "feature_names_in_", ()))
    found = (
        [names[index].rpartition("__")[2] for index in last._side_places] if asked and names else []
    )
    return [name for name in found if name in getattr(X, "columns", ())]


def _split(documents: Documents, model: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to train on, and those on which to compare. No text is among both."""
    side = documents.side
    groups = near_copies_in(documents.cells if side is None else np.c_[documents.cells, side])
    n = groups.max() + 1
    if len(groups) < MIN_ROWS_TO_DISTILL or n < 2:
        raise ValueError(
            f"X has too few rows to distill on: {len(groups)}, with {n} different. Pass at least "
            f"{MIN_ROWS_TO_DISTILL}, and better thousands. They need no labels."
        )
    n_held = min(max(n / 10, 2), np.clip(n / 20, 100, 1000))
    seed = model._settings().draw_seed()
    return split_rows(groups, np.zeros_like(groups), n_held / n, np.random.default_rng(seed))


def _choices(task: Classification, probabilities: np.ndarray) -> np.ndarray:
    """Return the labels that `probabilities` give, as targets."""
    if task.indicator_dtype is None:
        return task.first_choice(probabilities).astype(np.int32)
    return (probabilities > task.threshold).astype(np.float32)


def _learn_labels(
    model: Any, data: Dataset, task: Classification, soft: np.ndarray, unseen: Documents
) -> np.ndarray:
    """Train `model`, and return its answers for the `unseen` rows. So do the next two."""
    targets = _choices(task, soft)
    model._train(replace(data, targets=targets, soft=soft), task)
    fitted = model._fitted
    return _choices(fitted.task, fitted.task.probabilities(fitted.outputs(fitted.read(unseen))))


def _learn_numbers(model: Any, data: Dataset, numbers: np.ndarray, unseen: Documents) -> np.ndarray:
    task, targets = Regression.read(numbers, None)
    model._train(replace(data, targets=targets), task)
    fitted = model._fitted
    return fitted.task.numbers(fitted.outputs(fitted.read(unseen)))


def _learn_vectors(model: Any, data: Dataset, vectors: np.ndarray, unseen: Documents) -> np.ndarray:
    task, targets = Autoencoding.from_teacher(vectors.reshape(len(vectors), -1))
    model.set_params(n_components=targets.shape[1])
    model._train(replace(data, targets=targets), task)
    return task.vectors(model._fitted.vectors(model._fitted.read(unseen)))
