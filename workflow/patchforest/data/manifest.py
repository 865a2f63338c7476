"""What is known about a set of pictures before any of them is opened."""

from dataclasses import dataclass, field

Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels; right and bottom exclusive


@dataclass(frozen=True, slots=True)
class Picture:
    path: str  # absolute
    label: str | None = None
    split: str | None = None  # "train" or "test", where the user gave one
    group: str | None = None  # pictures of one group stay on one side of every split
    box: Box | None = None  # the part of the file that is the picture
    mask: str | None = None  # a PNG: 255 object, 0 other, 128 void
    given: str | None = None  # a label from `labels`: it overrides `label` and is never hidden

    @property
    def name(self) -> str:
        """How tables refer to the picture."""
        return f"{self.path}#{'_'.join(map(str, self.box))}" if self.box else self.path


@dataclass(frozen=True)
class Manifest:
    pictures: list[Picture]
    skipped: list[tuple[str, str]] = field(default_factory=list)  # path, reason
