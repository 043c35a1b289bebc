"""What a statement can raise. The messages are the shell's."""


class Error(Exception):
    """Any failure of a statement."""


class SqlError(Error):
    """The statement is wrong, names something that is not there, or is not supported."""


class ExecutionError(Error):
    """It failed as it ran, as for a bad value or a file that cannot be read."""


class OutOfMemoryError(ExecutionError):
    """It needs more than the connection's memory limit."""


class InternalError(Error):
    """A fault in the engine."""


class Notice(UserWarning):
    """What a statement that succeeded has to tell, such as that a name was shortened."""
