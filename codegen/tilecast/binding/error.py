"""The exceptions that users know as `tilecast.Error` and `tilecast.BuildError`."""


class Error(RuntimeError):
    """A call that a library refused. `status` names the C API's status, such as "TILECAST_OVERLAP"."""

    __module__ = "tilecast"  # its name in tracebacks and pickles

    def __init__(self, message: str, status: str) -> None:
        super().__init__(message, status)
        self.message = message
        self.status = status

    def __str__(self) -> str:
        return f"{self.message} ({self.status})"


class BuildError(RuntimeError):
    """Why `tilecast.build` gave no library, and what to do."""

    __module__ = "tilecast"
