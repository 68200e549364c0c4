"""`icdchap code`: notes to codes."""


def code() -> None:
    """Code notes."""
