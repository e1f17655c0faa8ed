"""The exceptions followsim raises on purpose. The CLI prints them without a traceback."""


class FollowsimError(Exception):
    """Root of every error whose message is written for the user."""


class InputError(FollowsimError, ValueError):
    """A setting, file or argument is wrong. The message names it and the valid choices."""


class DriverFault(FollowsimError):
    """A base, camera or recording failed. The message names the port, topic or file."""
