"""Teach one of our estimators what any fitted model answers."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import r2_score

from sklattn._clustering.task import Autoencoding
from sklattn._data.dataset import Dataset
from sklattn._data.near_copies import near_copies_in
from sklattn._data.split import split_rows
from sklattn._distillation.augmentation import Augmentation
from sklattn._distillation.lexicon import Lexicon, with_narrow_table
from sklattn._distillation.teacher import Teacher
from sklattn._estimators.autoencoder import AttentionAutoencoder
from sklattn._estimators.classifier import AttentionClassifier
from sklattn._estimators.regressor import AttentionRegressor
from sklattn._estimators.supervised import SupervisedAttention
from sklattn._limits import MIN_ROWS_TO_DISTILL
from sklattn._pipelines import all_steps, steps_of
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
#: Made-up rows are too many to memorise, and too like each other to stop early on.
_WITH_MADE_UP_ROWS = {"dropout": 0.1, "early_stopping": False}
#: With fewer texts, those that measure the agreement are worth a second fit on all.
_FEW_TEXTS = 2_000
_CALIBRATION = "temperature", "slope", "offset"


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
        If it is one of ours with an ``encoder``, it also answers for texts that are made up from
        X, and the student starts from the encoder's vectors of words.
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
        Its ``teacher_agreement_`` is measured on held-out rows: for labels the share of those
        on which the two agree, and for numbers and vectors R². With under 2,000 different texts,
        the student is then fitted again on all. Any further training removes that attribute.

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
    documents = model._analyzed(read_input(model, X, reset=True))
    groups, seed = _groups(documents), model._settings().draw_seed()
    answers = asked.answers(X, len(documents), bool(model.verbose))
    is_small = groups.max() < _FEW_TEXTS
    # Of many texts, the held-out ones are a small share, and never all those of a class.
    strata = asked.strata(answers) * (not is_small)
    n_held = min(max((n := groups.max() + 1) / 10, 2), np.clip(n / 20, 100, 1000))
    rows, held = split_rows(groups, strata, n_held / n, np.random.default_rng(seed))
    unseen = _teach(model, asked, X, documents, answers, rows, held)
    agreement, calibrated = _agreement(model._fitted, unseen, answers[held]), model._fitted.task
    if is_small:
        _teach(model, asked, X, documents, answers, np.arange(len(documents)), held)
        if asked.encoder:  # its calibration came from the held-out rows, which it has now seen
            kept = {k: v for k, v in vars(calibrated).items() if k in _CALIBRATION}
            model._fitted = replace(model._fitted, task=replace(model._fitted.task, **kept))
    model.teacher_agreement_ = float(agreement)
    # The student owes its teacher's labels, so those rows are no evidence, nor worth suggesting.
    learned = [own._fitted.learned for own in all_steps(teacher) if hasattr(own, "_fitted")]
    joined = np.unique(np.concatenate([np.zeros(0, np.uint32), *learned]))
    model._fitted = replace(model._fitted, learned=joined)
    if isinstance(model, SupervisedAttention):
        model.target_column_ = getattr(steps_of(teacher)[-1], "target_column_", None)
    return model


def _teach(
    model: Any,
    asked: Teacher,
    X: Any,
    documents: Documents,
    answers: np.ndarray,
    rows: np.ndarray,
    held: np.ndarray,
) -> Dataset:
    """Fit `model` on the `answers` for those `rows`. Return the `held` ones, with their targets."""
    training, order, lexicon = documents[rows], np.append(held, rows), None
    if (encoder := asked.encoder) and documents.cells.size:
        strata, seed = asked.strata(answers)[rows], model._settings().draw_seed()
        more = Augmentation.of(encoder, training, strata, seed)
        made_up = more.like(X, rows, getattr(model, "_side_places", ()))
        further = asked.answers(made_up, len(more.sources), bool(model.verbose))
        order = np.append(order, len(answers) + np.arange(len(further)))
        answers = np.concatenate([answers, further.reshape(-1, *answers.shape[1:])])
        training, lexicon = more.after(training), more.lexicon
    task, targets, soft = _targets(asked, model, answers[order])

    def part(own: Documents, which: slice) -> Dataset:
        probabilities = None if soft is None else soft[which]
        return Dataset(own, targets[which], np.ones(len(own)), probabilities)

    unseen, data = part(documents[held], slice(len(held))), part(training, slice(len(held), None))
    options = {"held": unseen} if lexicon and isinstance(model, SupervisedAttention) else {}
    with _starting_from(lexicon, model) if lexicon else nullcontext():
        model._train(replace(data, n_real=len(rows)) if lexicon else data, task, **options)
    return unseen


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
    found = [names[i].rpartition("__")[2] for i in last._side_places] if asked and names else []
    return [name for name in found if name in getattr(X, "columns", ())]


def _groups(documents: Documents) -> np.ndarray:
    """Return each row's group of near copies, and refuse too few."""
    side = documents.side
    groups = near_copies_in(documents.cells if side is None else np.c_[documents.cells, side])
    n = groups.max() + 1
    if len(groups) < MIN_ROWS_TO_DISTILL or n < 2:
        raise ValueError(
            f"X has too few rows to distill on: {len(groups)}, with {n} different. Pass at least "
            f"{MIN_ROWS_TO_DISTILL}, and better thousands. They need no labels."
        )
    return groups


def _choices(task: Classification, probabilities: np.ndarray) -> np.ndarray:
    """Return the labels that `probabilities` give, as targets."""
    if task.indicator_dtype is None:
        return task.first_choice(probabilities).astype(np.int32)
    return (probabilities > task.threshold).astype(np.float32)


def _targets(teacher: Teacher, model: Any, answers: np.ndarray) -> tuple[Any, np.ndarray, Any]:
    """Return the student's task, its targets, and any probabilities behind those."""
    if teacher.kind == "classification":
        task, probabilities = teacher.classification(answers)
        return task, _choices(task, probabilities), probabilities
    if teacher.kind == "regression":
        return *Regression.read(answers, None), None
    vectors, targets = Autoencoding.from_teacher(answers.reshape(len(answers), -1))
    model.set_params(n_components=targets.shape[1])
    return vectors, targets, None


@contextmanager
def _starting_from(lexicon: Lexicon, model: Any) -> Iterator[None]:
    """Change those parameters for one fit that the user has left at their defaults."""
    defaults, own = model._defaults(), dict[str, Any](_WITH_MADE_UP_ROWS)
    if model.encoder is None and model.embeddings is None:
        own["embeddings"] = lexicon.as_embeddings()
    given = {name: defaults[name] for name in own if getattr(model, name) == defaults[name]}
    model.set_params(**{name: own[name] for name in given})
    try:
        yield
    finally:
        model.set_params(**given)
    if "embeddings" in given:
        model._fitted = with_narrow_table(model._fitted)


def _agreement(fitted: Any, unseen: Dataset, answers: np.ndarray) -> float:
    """Return how like the teacher's `answers` the student's are."""
    task, text = fitted.task, fitted.read(unseen.documents)
    if task.kind == "classification":
        same = _choices(task, task.probabilities(fitted.outputs(text))) == unseen.targets
        return same.reshape(len(same), -1).all(axis=1).mean()
    is_number = task.kind == "regression"
    own = task.numbers(fitted.outputs(text)) if is_number else task.vectors(fitted.vectors(text))
    return r2_score(answers, own, multioutput="variance_weighted")
