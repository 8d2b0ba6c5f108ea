"""Whether new rows are still like those that a promise was checked on, told without labels.

Rows are summed up as counts: the accepted ones, the sure ones, and those of each predicted class.
"""

import numpy as np

#: Each of the three tests raises a false alarm at most this often.
_LEVEL = 0.01
#: This share of the checked rows counts as unsure. It tells even if all rows are accepted.
_UNSURE_SHARE = 0.15
_PERMUTATIONS = 2000


def unsure_below(chances: np.ndarray) -> float:
    """Return the chance of being right below which a row is unsure, given the checked rows'."""
    return float(np.quantile(chances, _UNSURE_SHARE))


def count(
    codes: np.ndarray, chances: np.ndarray, n_classes: int, threshold: float, unsure: float
) -> np.ndarray:
    """Return the counts of rows with those predicted `codes` and `chances` of being right."""
    passing = [np.sum(chances >= bar) for bar in (threshold, unsure)]
    return np.append(passing, np.bincount(codes, minlength=n_classes))


def change(new: np.ndarray, checked: np.ndarray, classes: np.ndarray) -> str | None:
    """Say how the `new` counts clearly differ from the `checked` ones, by permutation tests."""
    n_new, n_checked = new[2:].sum(), checked[2:].sum()
    if not n_new:
        return None
    random, total = np.random.default_rng(0), new + checked
    now, then, found = new / n_new, checked / n_checked, []
    drawn = random.hypergeometric(
        total[:2], n_new + n_checked - total[:2], n_new, (_PERMUTATIONS, 2)
    )
    is_less_accepted, is_less_sure = np.mean(drawn <= new[:2], axis=0) < _LEVEL
    if is_less_accepted:
        found.append(f"{now[0]:.0%} are accepted, where {then[0]:.0%} of those were")
    elif is_less_sure:
        found.append(f"the model is unsure of {1 - now[1]:.0%}, where it was of {1 - then[1]:.0%}")
    expected = total[2:] * n_new / (n_new + n_checked)
    mixes = np.vstack(
        [new[2:], random.multivariate_hypergeometric(total[2:], n_new, _PERMUTATIONS)]
    )
    gaps = (mixes - expected) ** 2 / np.maximum(expected, 1e-9)
    if np.mean(gaps.sum(axis=1) >= gaps[0].sum() - 1e-9) < _LEVEL:
        most = int(gaps[0].argmax())
        found.append(
            f"{classes.tolist()[most]!r} is predicted for {now[2 + most]:.0%}, "
            f"where it was for {then[2 + most]:.0%}"
        )
    return f"These rows are unlike the checked ones: {', and '.join(found)}." if found else None
