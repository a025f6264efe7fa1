"""How the parts of the prover give up."""


class UnprovedError(Exception):
    """Something could not be shown. With no line, the statement being executed is to blame."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line
