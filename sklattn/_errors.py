"""An error that the command can place in the user's file."""


class RowError(ValueError):
    """The `problem` goes on from "Row 3", where `position` is that row's in X, from 0."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(position, problem)
        self.position, self.problem = position, problem

    def __str__(self) -> str:
        return f"Row {self.position} {self.problem}"
