"""The errors and warnings that users meet, and the phrases that messages share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the data or the options. The message names the cause and the cure."""


class RowError(InputError):
    """A mistake in one row. Its arguments are the text before the row's number, the row, and the
    text after it, so that the row can be numbered again once others have been dropped.
    """

    def __str__(self) -> str:
        before, row, after = self.args
        return f"{before} row {row + 1}{after}"

    def among(self, rows: Sequence[int]) -> "RowError":
        """The same error, given the place of each row in the data that the user passed."""
        before, row, after = self.args
        return RowError(before, rows[row], after)

    def adding(self, advice: str) -> "RowError":
        before, row, after = self.args
        return RowError(before, row, f"{after} {advice}")


class PluginWarning(UserWarning):
    """A third-party plugin was skipped, or one of its names was already taken."""


def listing(items: Iterable[object], most: int = 6) -> str:
    """The first few items, as in 'a, b and 3 more'."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun, as in '1 row' and '1,200 rows'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with a guess at the one that was meant."""
    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(str(name).casefold(), folded, n=1)
    if close:
        hint = f"Did you mean {folded[close[0]]!r}?"
    elif folded:
        hint = f"Choose from: {listing(folded.values(), 12)}."
    else:
        hint = "There are none."
    return InputError(f"There is no {kind} named {name!r}. {hint}")


def refuse_unknown(kind: str, names: Iterable[str], choices: Iterable[str]) -> None:
    known = dict.fromkeys(choices)
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def refuse_repeats(names: Iterable[str], what: str) -> None:
    repeats = [name for name, count in Counter(names).items() if count > 1]
    if repeats:
        raise InputError(
            f"These {what} occur more than once: {listing(repeats)}. Make each unique."
        )
