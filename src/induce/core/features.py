"""What a column of numbers stands for, in the user's terms."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal, Self, get_args

from induce.core.state import State, require

Category = str | bool | int | float
WHOLE_TEXT = ""  # as a feature's word: the column's text itself
DatePart = Literal["date", "year", "month", "day", "weekday", "hour"]


@dataclass(frozen=True)
class Feature:
    """A number, a category (held as its index), a part of a date, the count of a word, or a text.

    The part "date" is the whole of it, in seconds since 1970. Monday is weekday 1.
    """

    column: str
    categories: tuple[Category, ...] | None = None
    part: DatePart | None = None
    # Other ways in which the column wrote a category, and wrote that a value is missing (None).
    spellings: tuple[tuple[str, int | None], ...] = ()
    word: str | None = None

    @property
    def is_discrete(self) -> bool:
        """Whether its values are names, to a learner that would otherwise multiply them."""
        return self.categories is not None or self.part in ("month", "weekday", "hour")

    @property
    def name(self) -> str:
        if self.word:
            return f"tfidf({self.column}, {self.word!r})"
        return self.column if self.part in (None, "date") else f"{self.part}({self.column})"

    @property
    def n_categories(self) -> int:
        """0 for a number."""
        return 0 if self.categories is None else max(1, len(self.categories))

    @cached_property
    def index(self) -> dict[Category, int]:
        return {category: i for i, category in enumerate(self.categories or ())}

    @cached_property
    def category_types(self) -> set[bool]:
        """True if some categories are text, False if some are not."""
        return {isinstance(category, str) for category in self.categories or ()}

    def to_state(self) -> State:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: held for name, held in state.items() if held is not None}

    @classmethod
    def from_state(cls, state: State) -> Self:
        categories, part = state.get("categories"), state.get("part")
        spellings = tuple((text, index) for text, index in state.get("spellings", ()))
        require(isinstance(state["column"], str), "a column has no name")
        require(part in (None, *get_args(DatePart)), "unknown part of a date")
        require([isinstance(c, Category) for c in categories or ()], "a category is malformed")
        require(len(set(categories or ())) == len(categories or ()), "a category is repeated")
        known = {None, *range(len(categories or ()))}
        require([isinstance(t, str) and i in known for t, i in spellings], "bad spelling")
        require(isinstance(word := state.get("word"), str | None), "a word is malformed")
        return cls(
            state["column"],
            None if categories is None else tuple(categories),
            part,
            spellings,
            word,
        )
