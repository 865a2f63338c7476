"""How a run's pictures become 8-bit pixels. A model keeps this, and reads new ones alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Reading:
    channels: Sequence[int] = ()  # those picked, counted from 1; by default, all
    levels: Sequence[float] = ()  # black and white: one pair, or a pair for each band
    pixel_type: str = ""  # that the levels were found for; the user's levels hold for every type
    bands: int = 0  # how many channels are each described by themselves; 0 for grey or colour
    pages: str = "projected"  # or only the "first"
    declared: bool = True  # whether a TIFF above 8 bits has its polarity and no-data value applied
    own_scale: str = "robust"  # or "extremes": for pictures that the levels do not hold for

    @staticmethod
    def of(settings: Mapping[str, Any]) -> "Reading":
        return Reading(**{f.name: settings[f.name] for f in fields(Reading) if f.name in settings})

    def __str__(self) -> str:
        picked = f"Channels: {', '.join(map(str, self.channels))}" if self.channels else ""
        text = f"{picked or 'All channels are used'}. "
        if self.bands:
            text += f"Each of the {self.bands} is described by itself, and shown in its own hue. "
        if not self.levels:
            return text + "Levels: 8-bit values as stored; any deeper picture on its own scale."
        pairs = zip(self.levels[::2], self.levels[1::2], strict=True)
        ranges = "; ".join(f"{black:g} to {white:g}" for black, white in pairs)
        origin = f"found for the {self.pixel_type} pictures" if self.pixel_type else "as given"
        return f"{text}Levels, from black to white, {origin}: {ranges}."
