"""The error that users are meant to read."""


class InputError(ValueError):
    """Names the file or key, what was wrong and what to do. It is shown without a traceback."""
