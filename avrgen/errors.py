"""The errors that users see. Each message is one line that names the cause and the fix."""


class AvrgenError(Exception):
    """Base of every error that avrgen raises on purpose."""


class InputError(AvrgenError):
    """The request, or a file that it names, cannot be used."""


class BudgetError(InputError):
    """Even the smallest code needs more flash or stack than the request allows."""

    def __init__(self, resource: str, budget: int, needed: int, what: str = "code") -> None:
        super().__init__(resource, budget, needed, what)
        self.resource, self.budget, self.needed, self.what = resource, budget, needed, what

    def __str__(self) -> str:
        return (
            f"nothing fits {self.budget} byte{'s' * (self.budget != 1)} of {self.resource}:"
            f" the smallest {self.what} needs {self.needed}; raise --max-{self.resource} to that"
        )


class ToolchainError(AvrgenError):
    """A program that simulation needs is missing or failed."""


class ProofError(AvrgenError):
    """A routine could not be proved to keep its contract."""


class SimulationError(AvrgenError):
    """A routine broke its contract in simavr."""
