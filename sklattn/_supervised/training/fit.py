"""Fit a classifier or a regressor.

It pseudo-labels and splits the rows, scores each part on rows that it has not seen, mixes and
calibrates the parts, fits them on all rows, and summarises those rows.
"""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from sklattn._data.dataset import Dataset
from sklattn._limits import ENOUGH_HELD_OUT
from sklattn._supervised.cross_fitting import Fold, held_out_rows
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks import calibration
from sklattn._supervised.training.objectives import SupervisedObjective
from sklattn._supervised.training.parts import NetworkPart, Part, linear_parts
from sklattn._supervised.training.plan import is_small_update, make_stacking_plan
from sklattn._supervised.training.probe import Probe
from sklattn._supervised.training.skill import r_squared
from sklattn._supervised.training.stacker import (
    Scores,
    Shares,
    best_shares,
    is_beyond_linear,
    mixed,
    unseen_mix,
)
from sklattn._supervised.training.student import fit_student
from sklattn._supervised.training.summary import with_prototypes
from sklattn._supervised.training.targets import Targets
from sklattn._supervised.training.update import updated
from sklattn._training.fit import FitResult
from sklattn._training.prepare import Start, prepare

#: The running words on which a network's fit is judged, in a twentieth of a second.
_JUDGED_WORDS = 5_000


def fit(
    objective: SupervisedObjective,
    start: Start,
    cross_fits: bool = False,
    held: Dataset | None = None,
) -> FitResult:
    """Train a new model, or go on from an earlier one. With `cross_fits`, add folds of it.

    A student of made-up rows cannot validate on its own, so it gets `held` ones that are real.
    """
    if held is not None:
        return fit_student(objective, held)
    prepared, (call, earlier, *_) = prepare(objective, start), start
    model, text = prepared.model, prepared.text
    true_rows = objective.labelled(text.corpus, objective.data)
    if earlier and is_small_update(call, true_rows, model.spec.head, model.store):
        if objective.settings.verbose:
            print(f"update: {len(true_rows):,} rows, no epoch")
        return FitResult(*updated(model, true_rows, earlier, call == "partial_fit"), text)
    prepared = replace(prepared, model=replace(model, task=objective.weighted(model.task)))
    return _stacked(Targets.of(prepared, objective), cross_fits)


def _stacked(targets: Targets, cross_fits: bool) -> FitResult:
    from sklattn._training.run import TrainingRun  # starts Keras

    prepared, objective, rows = targets.prepared, targets.objective, targets.all_rows
    model, text, seed = prepared.model, prepared.text, prepared.seed
    work, is_chunk = prepared.workload(len(rows)), prepared.call == "partial_fit"
    plan = make_stacking_plan(objective.settings, work, model, rows, targets.n_true, targets.splits)
    if objective.settings.verbose:
        print(plan)
    examples, splits = objective.examples_of(text, rows), targets.splits_for(plan)
    if prepared.val_text and targets.given_rows:
        given = objective.examples_of(prepared.val_text, targets.given_rows)
        examples = replace(examples, make_to_validate=given.make)
    (seen, unseen), run, best = splits[0], TrainingRun(plan.network, prepared, examples), None
    # The other parts learn the rows of each split, and then all rows if the network does.
    learns_all = plan.network.joins or plan.network.refits
    sets = [own for own, _ in splits] + [rows] * learns_all
    kept = {"network", *(["linear"] if objective.settings.linear is True or model.linear else [])}
    embeddings = text.sentence_embeddings() if "probe" in plan.shares else None

    def other_parts(number: int, shares: Shares) -> dict[str, Part]:
        parts: dict[str, Part] = {}
        if shares.get("probe"):
            parts["probe"] = Probe.fit(model, embeddings, sets[number])
        return parts | ({"linear": linear[number]()} if shares.get("linear") else {})

    try:
        with linear_parts(model, sets * ("linear" in plan.shares), seed) as linear, run.training():
            blind = objective.examples_of(text, targets.first_rows) if targets.labeler else None
            network = NetworkPart(run.validate(blind, partial(_fit_of, seen)))
            parts, shares = {"network": network} | other_parts(0, plan.shares), plan.shares
            if unseen:
                scores = [Scores.of([(parts, unseen)])]
                folds = [(other_parts(n, shares), own) for n, (_, own) in enumerate(splits) if n]
                scores += [Scores.of(cast(Any, folds))] if folds else []
                shares = best_shares(model.task, scores, shares, kept)
                # Rows that were picked to be labelled are the hardest, and a quantile is no mean.
                warns = not (targets.labeler or model.spec.head.own_loss)
                outputs, *answers = unseen_mix(model.spec.head.task, scores, shares, warns)
                model = replace(model, task=objective.calibrated(model.task, outputs, *answers))
            elif "linear" in parts and prepared.call == "fit":
                own = Scores.of([(parts, seen.at_most(_JUDGED_WORDS, seed))])
                if is_beyond_linear(own, model.spec.head.task):  # so its own rows can judge it
                    shares = best_shares(model.task, [own], shares, kept)
            best, like = mixed(model, parts, shares), None
            if learns_all:
                # Only rows that a model has not seen can set the scale of its familiarity.
                if len(unseen or ()) >= ENOUGH_HELD_OUT and model.task.kind == "classification":
                    like = with_prototypes(best, seen, unseen, is_chunk, seed).store
                parts = {"network": NetworkPart(run.finish())} | other_parts(len(splits), shares)
                final = mixed(model, parts, shares)
                if unseen:  # no row is left to calibrate on, but further training enlarges logits
                    outputs = outputs * _growth(best, final, seen)
                    final = replace(final, task=objective.calibrated(model.task, outputs, *answers))
                best, seen, unseen = final, targets.sampled(rows, plan), None
            best = with_prototypes(best, seen, unseen, is_chunk, seed, like)
            further = _cross_fitted(targets, run) if cross_fits else []
    except KeyboardInterrupt as interrupt:
        if run.first is None:
            raise
        best = best or _calibrated(run.first, unseen)
        return FitResult(best, run.history, text, interrupt, callbacks=run.callbacks)
    return FitResult(run.kept(best), run.history, text, None, further, run.callbacks)


def _fit_of(seen: Labelled, model: Supervised) -> float:
    rows, task = seen.at_most(_JUDGED_WORDS, seed=0), model.spec.head.task
    return r_squared(NetworkPart(model).scores(rows), rows.wanted, rows.weights, task)


def _growth(first: Supervised, final: Supervised, seen: Labelled) -> np.ndarray:
    """Return by what factor the outputs have grown, on rows that both models have learned."""
    text = first.encode(seen.at_most(_JUDGED_WORDS, seed=0).corpus)
    outputs = [own.outputs(text) for own in (first, final)]
    axis = int(first.task.centres_outputs)
    before, after = (own - own.mean(axis=axis, keepdims=True) for own in outputs)
    return calibration.growth(before, after)


def _cross_fitted(targets: Targets, run: Any) -> list[Fold]:
    """Train the network again without each fold. The model and its history are done by now."""
    true_rows, folds = targets.all_rows[np.arange(targets.n_true)], []
    for held in held_out_rows(true_rows, targets.prepared.seed):
        rows = targets.blind_to(held)
        examples = targets.objective.examples_of(targets.prepared.text, rows)
        model = run.fold(np.setdiff1d(rows.positions, held), examples)
        folds.append(Fold(model, rows[held].corpus.digests()))
    return folds


def _calibrated(model: Supervised, unseen: Labelled | None) -> Supervised:
    """Calibrate a network whose fit has been interrupted."""
    if not unseen or model.spec.head.own_loss:
        return model
    outputs = model.outputs(model.encode(unseen.corpus))
    return replace(model, task=model.task.calibrated(outputs, unseen.wanted, unseen.weights))
