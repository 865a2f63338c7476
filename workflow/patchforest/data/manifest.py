"""What is known about a set of pictures before any of them is opened."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels; right and bottom exclusive


@dataclass(frozen=True, slots=True)
class Picture:
    path: str  # absolute
    label: str | None = None
    split: str | None = None  # the user's: "train", "test" and, until it is settled, "val"
    group: str | None = None  # pictures of one group stay on one side of every split
    box: Box | None = None  # the part of the file that is the picture
    mask: str | None = None  # a picture that is 0 where there is no evidence
    given: str | None = None  # typed, or from `labels`: it overrides `label` and is never hidden
    chosen: bool = False  # it was picked to be labelled, and so says nothing fair as a test

    @property
    def row(self) -> list[Any]:
        """The fields, for JSON."""
        return [getattr(self, name) for name in self.__slots__]

    @staticmethod
    def from_row(row: list[Any]) -> "Picture":
        path, label, split, group, box, *rest = row
        return Picture(path, label, split, group, box and tuple(box), *rest)

    @property
    def known_label(self) -> str | None:
        return self.given or self.label

    @property
    def name(self) -> str:
        """How tables refer to the picture."""
        return self.path + self.part

    @property
    def part(self) -> str:
        """What follows the file's name, or its digest, to name the picture."""
        return "#" + "_".join(map(str, self.box)) if self.box else ""


@dataclass(frozen=True)
class Manifest:
    pictures: list[Picture]
    skipped: list[tuple[str, str]] = field(default_factory=list)  # path, reason
    notes: list[str] = field(default_factory=list)  # how the input was read, for the user


@dataclass(frozen=True)
class Catalog:
    """Pictures with the digests of their content, in a form that is quick to store and to key."""

    rows: list[Any]  # each picture's
    digests: list[str]
    skipped: list[Any] = field(default_factory=list)  # name, reason

    @cached_property
    def pictures(self) -> list[Picture]:
        return [Picture.from_row(row) for row in self.rows]

    @property
    def distinct(self) -> list[str]:
        return sorted(set(self.digests))

    @property
    def by_picture(self) -> dict[Picture, str]:
        return dict(zip(self.pictures, self.digests, strict=True))
