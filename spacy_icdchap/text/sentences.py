"""Where lines and sentences start, in typed, hard-wrapped and comma-separated layouts."""

import numpy as np

from . import tokens as flag
from .arrays import shifted
from .tokens import Tokens

WRAPPED_WIDTH = 50  # A line at least this long may have been broken by a wrap.
PROSE_TOKENS = 5


class Breaks:
    """Masks of the tokens that start something."""

    def __init__(self, tokens: Tokens) -> None:
        has, places = tokens.has, np.arange(len(tokens))
        capital, comma, spaced = has(flag.CAPITAL), has(flag.COMMA), has(flag.SPACE)
        opens = tokens.opens_note | shifted(tokens.opens_note & (tokens.end == 0))
        numbered = has(flag.NUMBER) & (tokens.end - tokens.start < 3) & shifted(has(flag.STOP | flag.BRACKET), -1)
        item = numbered | has(flag.BULLET)

        # Some exports turn each line break into a comma, which then has no space after it, or one before it.
        lost_line = comma & (shifted(has(flag.SPACE | flag.COLON | flag.COMMA)) | ~spaced & shifted(capital | item, -1))
        new_line = shifted(has(flag.LINE))
        self.line = opens | new_line | shifted(lost_line)

        line_start = shifted(np.maximum.accumulate(places * self.line))
        long = shifted(tokens.end) - tokens.start[line_start] >= WRAPPED_WIDTH
        dangling = shifted(has(flag.FUNCTION | flag.CONJUNCTION) & ~has(flag.LETTER) | comma)
        prose = long | capital[line_start] | (places - line_start >= PROSE_TOKENS)
        wrapped = ~item & ~shifted(has(flag.BLANK)) & (dangling | ~capital | long & has(flag.CAPITALS))
        self.doubtful = new_line & wrapped & ~dangling & ~prose
        """Lines that may be wrapped, or items of a list in lower case: a term runs on into them, a cue does not."""

        initial = shifted(has(flag.LETTER)) & (~spaced | ~shifted(capital | item, -1)) & ~shifted(comma, -1)
        stop = has(flag.STOP) & ~shifted(has(flag.TITLE)) & ~initial
        inline_item = numbered & shifted(spaced) & shifted(has(flag.BRACKET), -1) & shifted(capital, -2)
        self.sentence = opens | shifted(stop | lost_line) | new_line & ~wrapped | inline_item
