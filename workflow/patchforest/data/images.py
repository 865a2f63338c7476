"""Reading a picture as a viewer shows it: upright, 8 bits, on white where it is transparent.

Pixels are uint8, (height, width) for grey and (height, width, 3) for RGB. Boxes and sizes refer to
the upright picture. OpenCV and pillow_heif are imported only by the pictures that need them.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, UnidentifiedImageError

from patchforest.data.depth import Pixels, to_8_bits
from patchforest.data.manifest import Box
from patchforest.errors import InputError

Size = tuple[int, int]  # width, height

MAX_PIXELS = 250_000_000  # admits a 200-megapixel phone; Pillow holds that much RGB in 1 GB
TOO_LARGE = f"more than the limit of {MAX_PIXELS // 10**6} megapixels; save a smaller copy"
# Pillow opens more, but some of it by running other programs (EPS) or by guessing (TGA).
FORMATS = {"JPEG", "MPO", "JPEG2000", "PNG", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "HEIF", "PPM"}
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


def read_image(path: str, box: Box | None = None, *, max_edge: int, min_area: int = 0) -> Pixels:
    """Read a file, or the part of it inside `box`, at the size that `working_size` gives."""
    with _opened(path) as (file, image):
        whole, orientation = _upright_size(image), _orientation(image)
        box = _clipped(box, whole)
        part = _box_size(box) if box else whole
        size = working_size(part, max_edge, min_area)
        if _is_deep_planar(image):
            raise InputError("colour above 8 bits in separate planes; save it interleaved")
        if _needs_opencv(image):
            image = _from_samples(_decode_deep(file))
        elif image.format in ("JPEG", "MPO"):
            scale = HEADROOM * max(size) / max(part)
            if scale <= 0.5:
                image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        image = _upright(_flattened(image), orientation)
        if box:
            image = image.crop(_scaled_box(box, whole, image.size))
        return _resized(image, size)


def from_array(array: ArrayLike | Image.Image, *, max_edge: int, min_area: int = 0) -> Pixels:
    """Give for an array or a PIL image what `read_image` gives for its file."""
    if isinstance(array, Image.Image):
        _check_size(array.size)
        with _reasons():
            image = _upright(_flattened(array), _orientation(array))
    else:
        image = _flattened(_from_samples(np.asarray(array)))
    return _resized(image, working_size(image.size, max_edge, min_area))


def original_size(path: str, box: Box | None = None) -> Size:
    """Read from the header the size of the picture, or of the part of it inside `box`."""
    with _opened(path) as (_, image):
        whole = _upright_size(image)
    box = _clipped(box, whole)
    return _box_size(box) if box else whole


def to_grey(pixels: Pixels) -> Pixels:
    """Take the ITU-R 601 luma of RGB pixels. Grey ones are returned as they are."""
    return pixels if pixels.ndim == 2 else np.array(Image.fromarray(pixels).convert("L"))


def working_size(size: Size, max_edge: int, min_area: int = 0) -> Size:
    """Enlarge a size to about `min_area`, keeping its shape, with no edge above `max_edge`."""
    width, height = size
    scale = min(max(1.0, math.sqrt(min_area / (width * height))), max_edge / max(size))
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
def _opened(path: str) -> Iterator[tuple[BinaryIO, Image.Image]]:
    """Read a file's header. Its content decides its format, whatever it is called."""
    with _reasons(), Path(path).open("rb") as file:
        head = file.read(8)
        if not head:
            raise InputError("the file is empty")
        if head[4:] == b"ftyp":
            _register_heif()
        image: Image.Image
        try:
            image = Image.open(file)
        except UnidentifiedImageError:
            if head[:4] not in (b"II*\0", b"MM\0*"):
                raise
            image = _DeepTiff(file)
        if image.format not in FORMATS:
            raise InputError(NOT_A_PICTURE)
        _check_size(image.size)
        yield file, image


@cache
def _register_heif() -> None:
    import pillow_heif

    # A thumbnail may be stale or sharpened, and would stand in for the picture.
    pillow_heif.register_heif_opener(thumbnails=False)


class _DeepTiff(Image.Image):
    """The header of a TIFF for whose samples Pillow has no mode, such as float RGB."""

    format = "TIFF"

    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        file.seek(0)
        self.tag_v2 = tags = Image.Exif()
        tags.load_from_fp(file)
        width, height = tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]
        sideways = tags.get(ExifTags.Base.Orientation, 1) >= 5
        self._size = (height, width) if sideways else (width, height)


def _is_deep_planar(image: Image.Image) -> bool:
    """Pillow and OpenCV scramble such a TIFF without complaint."""
    tags = getattr(image, "tag_v2", {})
    return (
        tags.get(ExifTags.Base.PlanarConfiguration) == 2
        and tags.get(ExifTags.Base.SamplesPerPixel, 1) > 1
        and np.max(tags.get(ExifTags.Base.BitsPerSample, 1)) > 8
    )


def _needs_opencv(image: Image.Image) -> bool:
    """Pillow keeps the top byte of 16-bit colour, which leaves 16 levels of a 12-bit camera's."""
    if isinstance(image, _DeepTiff):
        return True
    deep = ";16" in str(getattr(image, "tile", [])[:1])
    return deep and image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA")


def _decode_deep(file: BinaryIO) -> np.ndarray:
    import cv2

    file.seek(0)
    samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise InputError("the file is damaged, or its channels are neither grey nor RGB")
    if samples.ndim == 3 and samples.shape[2] >= 3:
        samples[..., [0, 2]] = samples[..., [2, 0]]  # OpenCV's order is BGR
    return samples


def _check_size(size: Size) -> None:
    width, height = size
    if width * height > MAX_PIXELS:
        raise InputError(f"{width} x {height} pixels is {TOO_LARGE}")
    if width * height == 0:
        raise InputError("the picture has no pixels")


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied after decoding."""
    if image.format == "TIFF":  # both decoders turn a TIFF themselves
        return 1
    try:
        # The base method: PNG's own decodes the whole picture in search of a late EXIF block.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except Exception:  # viewers show a picture whose metadata is damaged
        return 1
    return orientation if orientation in UPRIGHT else 1


def _upright_size(image: Image.Image) -> Size:
    return (image.height, image.width) if _orientation(image) >= 5 else image.size


def _upright(image: Image.Image, orientation: int) -> Image.Image:
    return image if orientation == 1 else image.transpose(UPRIGHT[orientation])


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


def _from_samples(samples: np.ndarray) -> Image.Image:
    if samples.ndim == 3 and samples.shape[2] == 1:
        samples = samples[..., 0]
    if samples.ndim != 2 and not (samples.ndim == 3 and 2 <= samples.shape[2] <= 4):
        raise InputError(
            f"an array of shape {samples.shape} is not a picture: "
            "give (height, width) or (height, width, channels), with at most 4 channels"
        )
    _check_size((samples.shape[1], samples.shape[0]))
    if samples.ndim == 3 and samples.shape[2] in (2, 4) and samples.dtype != np.uint8:
        # Alpha can fill its range where the colours do not, so each has a scale of its own.
        return Image.fromarray(
            np.dstack([to_8_bits(samples[..., :-1]), to_8_bits(samples[..., -1])])
        )
    return Image.fromarray(to_8_bits(samples))


def _flattened(image: Image.Image) -> Image.Image:
    """Bring any mode to "L" or "RGB"."""
    if image.mode == "F" or image.mode.startswith("I"):
        return _from_samples(np.asarray(image))
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        layer = image if image.mode == mode + "A" else image.convert(mode + "A")
        page = Image.new(mode, image.size, "white")
        page.paste(layer, mask=layer)
        return page
    return image if image.mode == mode else image.convert(mode)


def _resized(image: Image.Image, size: Size) -> Pixels:
    if image.size == size:
        pixels = np.array(image)
    elif size[0] >= image.width and size[1] >= image.height:
        pixels = np.array(image.resize(size, Image.Resampling.BICUBIC))
    else:
        # Pillow's box filter counts a pixel wholly or not at all, which draws false edges.
        import cv2

        factor = max(image.size) // (2 * HEADROOM * max(size))
        coarse = image.reduce(factor) if factor > 1 else image
        shrunk = cv2.resize(np.asarray(coarse), size, interpolation=cv2.INTER_AREA)
        pixels = np.asarray(shrunk, np.uint8)
    # The middle row settles nearly every colour picture at no cost.
    if pixels.ndim == 3 and _is_grey(pixels[len(pixels) // 2]) and _is_grey(pixels):
        return pixels[..., 0].copy()
    return pixels


def _is_grey(rgb: Pixels) -> bool:
    return np.array_equal(rgb[..., 0], rgb[..., 1]) and np.array_equal(rgb[..., 0], rgb[..., 2])
