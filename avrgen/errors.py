"""The errors that users see. Each message is one line that names the cause and the fix."""


class AvrgenError(Exception):
    """Base of every error that avrgen raises on purpose."""


class InputError(AvrgenError):
    """The request, or a file that it names, cannot be used."""


class ToolchainError(AvrgenError):
    """A program that simulation needs is missing or failed."""


class ProofError(AvrgenError):
    """A routine could not be proved to keep its contract."""


class SimulationError(AvrgenError):
    """A routine broke its contract in simavr."""
