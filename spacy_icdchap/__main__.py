"""`python -m spacy_icdchap` is the `icdchap` command, for where that is not on the path."""

from .cli import app

if __name__ == "__main__":
    app(prog_name="icdchap")
