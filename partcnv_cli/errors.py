"""The failures that a user can mend."""


class InputError(Exception):
    """Bad data. The message names the cause and the remedy, and the exit status is 1."""
