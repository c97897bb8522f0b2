"""Failures that a user can mend. Each message is one line that names the cause."""


class StreamdetectError(Exception):
    """The job could not be done."""

    exit_status = 1


class ConfigError(StreamdetectError, ValueError):
    """The settings or the options are wrong."""

    exit_status = 2


class InputError(StreamdetectError, ValueError):
    """The data cannot be read as readings."""

    exit_status = 2


class StateError(StreamdetectError, ValueError):
    """Saved state is damaged, or comes from a newer version."""

    exit_status = 2
