"""The error that a user can fix."""


class InputError(ValueError):
    """Bad input. The message names the cause, and the command line prints it as one line."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]
