"""What each split learns from: the true labels, and any pseudo-labels that owe nothing to it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sklattn._limits import MAX_LABELS_FOR_SELF_TRAINING, MAX_PSEUDO_LABELS
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.training.objectives import SupervisedObjective
from sklattn._supervised.training.plan import StackingPlan
from sklattn._supervised.training.semi_supervised import PseudoLabeler, require_known_names
from sklattn._supervised.training.splits import Splits
from sklattn._training.prepare import Prepared

#: To save time, unseen rows are sampled down to this many words.
_UNSEEN_WORDS = 300_000
#: Beside a probe, the folds and the prototypes get only this many pseudo-labelled rows.
_SAMPLED_UNLABELLED = 1_500


@dataclass(frozen=True)
class Targets:
    """The rows of a fit. Those with true labels come first."""

    prepared: Prepared[Supervised]
    objective: SupervisedObjective
    splits: Splits
    labeler: PseudoLabeler | None

    @classmethod
    def of(cls, prepared: Prepared[Supervised], objective: SupervisedObjective) -> "Targets":
        """Split the rows, and pseudo-label the unlabelled ones if the folds show that to help."""
        model, text, data = prepared.model, prepared.text, objective.data
        n_true, labeler = len(data.targets), None
        knows_no_words = not text.reads_any_word and text.vectors is None
        if n_true < len(text.corpus) and model.spec.head.task == "multiclass" and knows_no_words:
            require_known_names(text.corpus, data, model.task.classes)
        strata, seed = objective.strata(data.targets), prepared.seed
        has_pool = n_true < len(text.corpus) and n_true <= MAX_LABELS_FOR_SELF_TRAINING
        rows = np.arange(len(text.corpus))[: n_true + MAX_PSEUDO_LABELS * has_pool]
        splits = Splits.draw(text.corpus.take(rows), strata, prepared.held_out_fraction, seed)
        if has_pool:
            labeler = PseudoLabeler.if_useful(model, text, data, splits.folds, seed)
        return cls(prepared, objective, splits, labeler)

    @property
    def n_true(self) -> int:
        return len(self.objective.data.targets)

    @cached_property
    def all_rows(self) -> Labelled:
        return self._labelled(np.arange(0))

    @cached_property
    def first_rows(self) -> Labelled:
        """All rows, as they may be seen while the validation rows are held out."""
        return self.blind_to(self.splits.validation.rows)

    @cached_property
    def given_rows(self) -> Labelled | None:
        """The user's own validation rows."""
        text, data = self.prepared.val_text, self.objective.data.validation
        return self.objective.labelled(text.corpus, data) if text and data else None

    def splits_for(self, plan: StackingPlan) -> list[tuple[Labelled, Labelled | None]]:
        """Return the seen and the unseen rows of the validation, and of each further fold."""
        found = []
        for number, held in enumerate([self.splits.validation.rows, *plan.folds]):
            rows, unseen = self.blind_to(held) if number else self.first_rows, self.given_rows
            unseen = rows[held].distinct() if len(held) else unseen
            seen = rows[np.setdiff1d(np.arange(len(rows)), held)]
            unseen = unseen and unseen.at_most(_UNSEEN_WORDS, self.prepared.seed)
            found.append((self.sampled(seen, plan) if plan.folds else seen, unseen))
        return found

    def sampled(self, rows: Labelled, plan: StackingPlan) -> Labelled:
        """Return `rows`, but beside a probe with only some of the pseudo-labelled ones."""
        if "probe" not in plan.shares:
            return rows
        return rows[np.arange(min(len(rows), self.n_true + _SAMPLED_UNLABELLED))]

    def blind_to(self, held: np.ndarray) -> Labelled:
        """Return all rows, with pseudo-labels that were made without the labels of `held` ones."""
        return self._labelled(held) if self.labeler and len(held) else self.all_rows

    def _labelled(self, held: np.ndarray) -> Labelled:
        data = self.labeler.completed(held) if self.labeler else self.objective.data
        rows = self.objective.labelled(self.prepared.text.corpus, data)
        return replace(rows, splits=self.splits.numbers[: len(rows)])
