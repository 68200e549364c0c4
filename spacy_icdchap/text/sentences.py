"""Where lines and sentences start, in typed, hard-wrapped and comma-separated layouts."""

import numpy as np

from . import tokens as flag
from .arrays import Array, appended, shifted
from .tokens import Tokens

WRAPPED_WIDTH = 50  # A line at least this long may have been broken by a wrap.
PROSE_TOKENS = 5  # and so may one with this many tokens.


class Breaks:
    """Masks of the tokens that start something."""

    def __init__(self, tokens: Tokens) -> None:
        has, opens_note = tokens.has, tokens.opens_note
        # The flags of each token's neighbours in its own note
        previous = shifted(tokens.flags) * ~opens_note
        goes_on = shifted(~opens_note, -1)
        following = shifted(tokens.flags, -1) * goes_on
        capital, spaced = has(flag.CAPITAL), has(flag.SPACE)

        self.numbered = has(flag.NUMBER) & (tokens.end - tokens.start < 3) & _any(following, flag.STOP | flag.BRACKET)
        """The numbers of "1." and "2)"."""
        item = self.numbered | has(flag.BULLET)
        before_opener = shifted(capital | item, -1) & goes_on

        # Some exports turn each line break into a comma, which then has no space after it, or one before it.
        lost_line = has(flag.COMMA) & (_any(previous, flag.SPACE | flag.COLON | flag.COMMA) | ~spaced & before_opener)
        opens = opens_note | shifted(tokens.end == 0)  # White space at the start of a note is an empty token.
        new_line = _any(previous, flag.LINE)
        self.line = opens | new_line | shifted(lost_line)

        lines = self.line.nonzero()[0]
        wrapped, self.doubtful = np.zeros((2, len(tokens)), bool)
        """Lines that may be wrapped, or items of a list in lower case: a term runs on into them, a cue does not."""
        broken = new_line[lines] & ~item[lines]
        wrapped[lines], self.doubtful[lines] = (mask & broken for mask in _wraps(tokens, lines))

        is_initial = _any(previous, flag.LETTER) & (~spaced | ~before_opener) & ~_any(following, flag.COMMA)
        stop = has(flag.STOP) & ~_any(previous, flag.TITLE) & ~is_initial
        before_capital = shifted(_any(following, flag.CAPITAL), -1)
        inline_item = self.numbered & _any(previous, flag.SPACE) & _any(following, flag.BRACKET) & before_capital
        self.sentence = opens | shifted(stop | lost_line) | new_line & ~wrapped | inline_item


def _any(flags: Array, wanted: int) -> Array:
    return flags & wanted != 0


def _wraps(tokens: Tokens, first: Array) -> tuple[Array, Array]:
    """For each line, given its first token: whether it may carry on the line above, and whether that is in doubt."""
    last = appended(first, len(tokens))[1:] - 1
    opening, closing = tokens.flags[first], tokens.flags[last]
    long = tokens.end[last] - tokens.start[first] >= WRAPPED_WIDTH
    is_answer = _any(tokens.flags[last - 1], flag.COLON) & (last > first)  # "Diabetes: no"
    ends_open = _any(closing, flag.FUNCTION | flag.CONJUNCTION | flag.COMMA) & ~_any(closing, flag.LETTER) & ~is_answer
    capital = _any(opening, flag.CAPITAL)
    is_prose = (long | capital | (last - first >= PROSE_TOKENS - 1)) & ~is_answer

    dangling, below_long = shifted(ends_open), shifted(long)
    wrapped = ~shifted(_any(closing, flag.BLANK)) & (dangling | ~capital | below_long & _any(opening, flag.CAPITALS))
    # The last line of wrapped prose ends in a full stop, and the others are long.
    stops = appended(0, tokens.has(flag.STOP | flag.COMMA).cumsum())
    is_bare = ~long & (stops[last + 1] == stops[first]) & ~_any(opening, flag.FUNCTION) & ~ends_open
    like_item = ~shifted(is_prose) | is_bare & (capital | ~below_long)
    return wrapped, wrapped & ~dangling & like_item
