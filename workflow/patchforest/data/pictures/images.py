"""Reading a picture as a viewer shows it: upright, 8 bits, on white where it is transparent.

Pixels are uint8: (height, width) for grey, and (height, width, channels) for RGB or bands. Boxes
and sizes refer to the upright picture. A decoder is imported only by the pictures that need it.
"""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from patchforest.core import parallel
from patchforest.core.arrays import Bytes
from patchforest.core.errors import InputError
from patchforest.data.manifest import Box
from patchforest.data.pictures.formats import DICOM_HEAD, is_dicom
from patchforest.data.pictures.levels import Measure, measure, to_8_bits
from patchforest.data.pictures.samples import (
    BYTES,
    MAX_PIXELS,
    TOO_LARGE,
    Samples,
    Size,
    array_samples,
    check_size,
    upright,
)
from patchforest.data.pictures.shrink import shrink
from patchforest.settings.describing import Reading

Source = Any  # a path, an array or a PIL image

AS_STORED = Reading()
TIFF_HEADS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
# Pillow opens more, but some of it by running other programs (EPS) or by guessing (TGA).
FORMATS = {"JPEG", "MPO", "JPEG2000", "PNG", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "HEIF", "PPM"}
GREY_MODES = "1", "L", "LA", "La"
NOT_A_PICTURE = "not a picture, or in a format that cannot be read"
# Coarse, fast shrinking stops at this multiple of the final size, so that it leaves no trace.
HEADROOM = 2
UPRIGHT = {  # by EXIF orientation; 5 to 8 swap width and height
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow's own guard, which can only be set for the whole process, warns from 89 megapixels.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_image(
    source: Source,
    box: Box | None = None,
    *,
    max_edge: int,
    min_area: int = 0,
    max_area: float = math.inf,
    strip_area: float = 0,
    reading: Reading = AS_STORED,
) -> Bytes:
    """Read a picture, or the part of it inside `box`, at the size that `working_size` gives."""
    with _opened(source, reading) as picture:
        whole = _upright_size(picture)
        box = _clipped(box, whole)
        part = _box_size(box) if box else whole
        size = working_size(part, max_edge, min_area, max_area, strip_area)
        scale = HEADROOM * max(size) / max(part)
        if scale <= 0.5 and is_path(source) and isinstance(picture, Image.Image):
            # A JPEG is then decoded at reduced size.
            picture.draft(
                None, (math.ceil(picture.width * scale), math.ceil(picture.height * scale))
            )
        layers = _layers(picture, reading)
        if box:
            layers = [layer.crop(_scaled_box(box, whole, layer.size)) for layer in layers]
        resized = [_resized(layer, size) for layer in layers]
    return np.dstack(resized) if reading.bands else _grey_if_so(resized[0])


def measure_images(sources: Sequence[Source], reading: Reading) -> list[Measure | None]:
    """What `find_reading` needs, or None for an unusable picture. None of 8 bits is decoded."""

    def attempt(source: Source) -> Measure | None:
        with suppress(InputError), _opened(source, reading) as picture:
            return measure(_samples(picture), reading)
        return None

    parts = parallel.slices(len(sources), 16)
    batches = parallel.each(lambda part: [attempt(s) for s in sources[part]], parts, "measuring")
    return [result for batch in batches for result in batch]


def original_size(source: Source, box: Box | None = None) -> Size:
    """Read from the header the size of the picture, or of the part of it inside `box`."""
    with _opened(source, AS_STORED) as picture:
        whole = _upright_size(picture)
    box = _clipped(box, whole)
    return _box_size(box) if box else whole


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def working_size(
    size: Size, max_edge: int, min_area: int = 0, max_area: float = math.inf, strip_area: float = 0
) -> Size:
    """Bring a size within about these areas, keeping its shape, with no edge above `max_edge`.

    A long strip would become a thread, so `max_edge` shrinks no picture below `strip_area`.
    """
    width, height = size
    area = min(max(width * height, min_area), max_area)
    spared = math.sqrt(min(strip_area / (width * height), 1)) * (max(size) > 2 * min(size))
    scale = min(math.sqrt(area / (width * height)), max(max_edge / max(size), spared))
    return max(1, round(width * scale)), max(1, round(height * scale))


@contextmanager
def _reasons() -> Iterator[None]:
    """Turn whatever a decoder raises into a short reason."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise InputError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise InputError(NOT_A_PICTURE) from None
    except Exception as error:  # decoders raise a dozen unrelated types on damaged data
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot be opened: {error.strerror.lower()}") from error
        raise InputError("the file is damaged or cut short") from error


@contextmanager
def _opened(source: Source, reading: Reading) -> Iterator[Image.Image | Samples]:
    """Pillow's image where 8 bits of grey or colour are all that there is, and else the samples."""
    if is_path(source):
        with _reasons(), Path(source).expanduser().open("rb") as file:
            yield _header(file, reading)
    elif isinstance(source, Image.Image):
        with _reasons():
            yield _checked(source)
    else:
        yield array_samples(np.asarray(source))


def _header(file: BinaryIO, reading: Reading) -> Image.Image | Samples:
    """A file's content decides its format, whatever it is called."""
    head = file.read(DICOM_HEAD)
    file.seek(0)
    if not head:
        raise InputError("the file is empty")
    if is_dicom(head):
        from patchforest.data.pictures.dicom import dicom_samples

        return dicom_samples(file)
    if head[:4] in TIFF_HEADS:
        from patchforest.data.pictures.tiff import tiff_samples

        if samples := tiff_samples(file, reading):
            return samples
    if head[4:8] == b"ftyp":
        _register_heif()
    image = Image.open(file)
    if image.format not in FORMATS:
        raise InputError(NOT_A_PICTURE)
    if image.format == "PNG" and head[24] == 16 and image.mode in ("RGB", "RGBA"):
        import imagecodecs  # Pillow keeps the top byte, which leaves 16 levels of a 12-bit camera's

        check_size(image.size)
        file.seek(0)
        return _turned(imagecodecs.png_decode(file.read()), image)
    return _checked(image)


def _checked(image: Image.Image) -> Image.Image | Samples:
    check_size(image.size)
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    values = np.asarray(image)
    widened = image.format == "PPM" and image.mode == "I"
    return _turned(values.astype(np.uint16) if widened else values, image)


def _turned(values: np.ndarray, header: Image.Image) -> Samples:
    return array_samples(upright(values, _orientation(header)))


def _samples(picture: Image.Image | Samples) -> Samples:
    if isinstance(picture, Samples):
        return picture
    n = 1 if picture.mode in GREY_MODES else 3
    size = _upright_size(picture)
    return Samples(size, BYTES, n, n == 3, lambda: np.atleast_3d(np.asarray(_flattened(picture))))


def _layers(picture: Image.Image | Samples, reading: Reading) -> list[Image.Image]:
    """One grey or RGB image, or a grey one for each band."""
    if isinstance(picture, Image.Image) and not (reading.channels or reading.bands):
        return [_flattened(picture)]
    values, alpha = to_8_bits(_samples(picture), reading)
    parts = np.dsplit(values, reading.bands or 1)
    parts = parts if alpha is None else [np.dstack([part, alpha]) for part in parts]
    return [_flattened(Image.fromarray(p[..., 0] if p.shape[2] == 1 else p)) for p in parts]


@cache
def _register_heif() -> None:
    import pillow_heif

    # A thumbnail may be stale or sharpened, and would stand in for the picture.
    pillow_heif.register_heif_opener(thumbnails=False)


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied after decoding."""
    if image.format == "TIFF":  # Pillow turns a TIFF itself
        return 1
    try:
        # The base method: PNG's own decodes the whole picture in search of a late EXIF block.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except Exception:  # viewers show a picture whose metadata is damaged
        return 1
    return orientation if orientation in UPRIGHT else 1


def _upright_size(picture: Image.Image | Samples) -> Size:
    sideways = isinstance(picture, Image.Image) and _orientation(picture) >= 5
    return picture.size[::-1] if sideways else picture.size


def _clipped(box: Box | None, size: Size) -> Box | None:
    if box is None:
        return None
    box = max(box[0], 0), max(box[1], 0), min(box[2], size[0]), min(box[3], size[1])
    if min(_box_size(box)) <= 0:
        raise InputError("the box lies outside the picture")
    return box


def _box_size(box: Box) -> Size:
    return box[2] - box[0], box[3] - box[1]


def _scaled_box(box: Box, whole: Size, decoded: Size) -> Box:
    """Where a box lies in a picture that was decoded at reduced size. It is never empty."""
    x, y = decoded[0] / whole[0], decoded[1] / whole[1]
    return int(box[0] * x), int(box[1] * y), math.ceil(box[2] * x), math.ceil(box[3] * y)


def _flattened(image: Image.Image) -> Image.Image:
    """Turn an image upright, and bring any 8-bit mode to "L" or "RGB"."""
    mode, orientation = "L" if image.mode in GREY_MODES else "RGB", _orientation(image)
    if image.has_transparency_data:
        layer = image if image.mode == mode + "A" else image.convert(mode + "A")
        image = Image.new(mode, image.size, "white")
        image.paste(layer, mask=layer)
    image = image if image.mode == mode else image.convert(mode)
    return image if orientation == 1 else image.transpose(UPRIGHT[orientation])


def _resized(image: Image.Image, size: Size) -> Bytes:
    if image.size == size:
        pixels = np.array(image)
    elif size[0] >= image.width and size[1] >= image.height:
        pixels = np.array(image.resize(size, Image.Resampling.BICUBIC))
    else:
        factor = max(image.size) // (2 * HEADROOM * max(size))
        coarse = image.reduce(factor) if factor > 1 else image
        pixels = shrink(coarse, size)
    return pixels


def _grey_if_so(pixels: Bytes) -> Bytes:
    # The middle row settles nearly every colour picture at no cost.
    if pixels.ndim == 3 and _is_grey(pixels[len(pixels) // 2]) and _is_grey(pixels):
        return pixels[..., 0].copy()
    return pixels


def _is_grey(rgb: Bytes) -> bool:
    return np.array_equal(rgb[..., 0], rgb[..., 1]) and np.array_equal(rgb[..., 0], rgb[..., 2])
