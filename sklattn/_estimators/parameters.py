"""An estimator's constructor, constraints and docstring, from its annotated attributes."""

from dataclasses import make_dataclass
from typing import Any, dataclass_transform, get_type_hints

from sklattn._estimators.docstrings import completed
from sklattn._training.parameters import T


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(kind: T) -> T:
    """Make a parameter of each attribute that is ``Annotated`` with scikit-learn's constraints.

    It is no dataclass itself, as Dask would know one by its fields and drop what it has learned.
    """
    own: Any = kind
    hints = get_type_hints(kind, include_extras=True)
    hints = {name: hint for name, hint in hints.items() if hasattr(hint, "__metadata__")}
    defaults = {name: getattr(kind, name) for name in hints}
    fields = [(name, hint.__origin__, defaults[name]) for name, hint in hints.items()]
    own.__init__ = vars(make_dataclass(kind.__name__, fields, kw_only=True))["__init__"]
    own._parameter_constraints = {name: list(hint.__metadata__) for name, hint in hints.items()}
    own.__doc__ = completed(kind.__doc__ or "", defaults)
    return kind
