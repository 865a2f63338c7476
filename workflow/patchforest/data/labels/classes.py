"""Which class a label means, however a person or a spreadsheet has respelt it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache

from patchforest.core.errors import InputError

WITHDRAWN = "?"
CONFIRMED = "!"  # after a word that looks like a slip: it is meant
UNLABELED = ("unlabeled", "unlabelled")
_NO_LABEL = {WITHDRAWN, *UNLABELED, "nolabel", "nan", "n/a", "#n/a", "<na>"}
_LEAST_LETTERS = 5  # shorter words are too often one letter apart by right: cat and car
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(rf"\d+[-. ]+{_MONTH}|{_MONTH}[- ]\d+|\d+[-/.]\d+[-/.]\d+( [\d:]+)?", re.I)
_BECOMES_DATE = re.compile(rf"\d+[-/]\d+([-/]\d+)?|\d+[- ]?{_MONTH}|{_MONTH}[- ]?\d+", re.I)


@cache
def loosely(label: str) -> str:
    """What is left of a label without its case, its spaces, and the `_` or `-` that join words."""
    letter = r"[^\W\d_]"
    joints = rf"(?<={letter})[-_ ]+(?={letter})|(?<={letter})[-_](?=\d)|(?<=\d)[-_](?={letter})|\s"
    return re.sub(joints, "", label.casefold())


@cache
def spelling_key(label: str | None) -> str:
    """Alike for labels that mean one class. Spreadsheets save 007 as 7, data frames 7 as 7.0."""
    label = label or ""
    is_number = re.fullmatch(r"[-+]?\d+(\.\d+)?", label)
    return f"{Decimal(label).normalize():f}" if is_number else loosely(label)


def no_label_marks(labels: Iterable[str | None], classes: Iterable[str | None] = ()) -> set[str]:
    """Those of a table's labels that say "no label", and are not one of the known `classes`.

    So does -1, unless the labels are -1 and 1, or a scale with other negative numbers.
    """
    keys = {label: spelling_key(label) for label in set(labels) if label}
    known = {spelling_key(name) for name in set(classes) if name}
    others = {*keys.values(), *known} - _NO_LABEL - {"-1"}
    signed = others == {"1"} or any(re.fullmatch(r"-[\d.]+", key) for key in others)
    marks = (_NO_LABEL if signed else _NO_LABEL | {"-1"}) - known
    return {label for label, key in keys.items() if key in marks}


class Classes:
    def __init__(self, names: Iterable[str | None]) -> None:
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for name in filter(None, set(names)):
            self._spellings[spelling_key(name)].add(name)

    def __contains__(self, label: str) -> bool:
        return bool(self._spellings.get(spelling_key(label)))

    def match(self, label: str, where: str) -> str:
        """Give the class that `label` means. One that resembles none becomes a class."""
        spellings = self._spellings[spelling_key(label)]
        if not spellings:
            spellings.add(label)
        if label in spellings:
            return label
        if len(spellings) > 1:
            rivals = " or ".join(map(repr, sorted(spellings)))
            raise InputError(f"{where}: {label!r} could mean {rivals}. Spell it as one of them.")
        return next(iter(spellings))

    def admit(self, typed: Sequence[tuple[str, str]]) -> dict[str, str]:
        """The class of each typed label, given with its place. A likely slip is refused."""
        places = dict(reversed(typed))
        counts = Counter(label for label, _ in typed)
        words = {label: self._unmarked(label) for label in counts}
        confirmed = {spelling_key(word) for label, word in words.items() if word != label}
        meant = {}
        for label, _ in counts.most_common():  # of two new words, the rarer is the slip
            word, where = words[label], places[label]
            if word not in self and spelling_key(word) not in confirmed:
                self._check_new(word, where, confirmed)
            meant[label] = self.match(word, where)
        return meant

    def _unmarked(self, label: str) -> str:
        word = label.removesuffix(CONFIRMED).rstrip()
        return word if word and label not in self else label

    def _check_new(self, word: str, where: str, confirmed: set[str]) -> None:
        if "??" in word or "\ufffd" in word:
            raise InputError(
                f"{where}: the label {word!r} lost its letters when the file was saved. Type it "
                'again, and save as "CSV UTF-8".'
            )
        for name in sorted(name for same in self._spellings.values() for name in same):
            fault = ""
            if _DATE.fullmatch(word) and _BECOMES_DATE.fullmatch(name):
                fault = f"may be a spreadsheet's date for a class such as {name!r}"
            elif _is_slip(word, name) and spelling_key(name) not in confirmed:
                fault = f"is one letter from the class {name!r}"
            if fault:
                raise InputError(
                    f"{where}: the new label {word!r} {fault}. Correct it or, if it is a class of "
                    f"its own, confirm it by writing {word + CONFIRMED!r} once."
                )


def _is_slip(word: str, name: str) -> bool:
    """One letter added, dropped or changed, or two swapped; but `type A` is no slip of `type B`."""
    one, other = loosely(word), loosely(name)
    if sum(map(str.isalpha, one)) < _LEAST_LETTERS or _unnumbered(word) == _unnumbered(name):
        return False
    for _ in range(2):  # take off what they share at the start, and then at the end
        while one and one[:1] == other[:1]:
            one, other = one[1:], other[1:]
        one, other = one[::-1], other[::-1]
    close = max(len(one), len(other)) == 1 or (len(one) == 2 and one == other[::-1])
    return close and (one + other).isalpha()


def _unnumbered(label: str) -> str:
    """Without a letter or a Roman numeral that stands by itself."""
    words = re.split(r"[-_ ]+|(?<=[a-z])(?=[A-Z])", label)
    return "".join(w.casefold() for w in words if not re.fullmatch(r"\w|[IVX]+|[ivx]+", w))
