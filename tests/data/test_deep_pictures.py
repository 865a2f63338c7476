"""Pictures above 8 bits, with many channels, or in stacks."""

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import uid

from patchforest import FeedbackClassifier, InputError, load
from patchforest.data.pictures.images import measure_images, original_size, read_image
from patchforest.data.pictures.levels import find_reading
from patchforest.data.scan import scan_unlabeled
from patchforest.settings.describing import Reading
from support import SMALL, stripes

NO_DATA = 42113
SCALES = {"u1": 1, "u2": 257, "u4": 16, "i2": 16, "i4": 257, "f2": 1, "f4": 1 / 255, "f8": 1}


def picture(rng, channels=1):
    coarse = rng.integers(256, size=(channels, 5, 7), dtype=np.uint8)
    coarse[:, 2, 2:4] = 0, 255
    planes = [Image.fromarray(plane).resize((56, 40), Image.Resampling.BICUBIC) for plane in coarse]
    return np.dstack(planes).squeeze()


def reading_of(sources, **given):
    return find_reading(measure_images(sources, Reading(**given)), Reading(**given))


def read(source, reading=None):
    return read_image(source, max_edge=99, reading=reading or reading_of([source]))


def write_any_tiff(path, pixels, rng):
    dtype = rng.choice(list(SCALES))
    values = (pixels.astype(float) * SCALES[dtype]).astype(dtype)
    options = {"byteorder": rng.choice(["<", ">"]), "bigtiff": bool(rng.integers(2))}
    options |= {"compression": rng.choice([None, "zlib", "lzw"]), "photometric": "minisblack"}
    options["tile"] = (16, 16) if rng.integers(2) else None
    if rng.integers(2):
        values, options["extratags"] = np.rot90(values), [(274, "H", 1, 6)]
    axes = "YX"
    if pixels.ndim == 3 and rng.integers(2):
        axes, options["photometric"] = "YXS", "rgb"
    elif pixels.ndim == 3:
        values, axes = np.moveaxis(values, 2, 0), rng.choice(["SYX", "CYX"])
        options |= {"photometric": "rgb", "planarconfig": "separate"} if axes == "SYX" else {}
    if rng.integers(2):  # each slice is sharp in one half, and dark in the other
        half = rng.random(values.shape) < 0.5
        values, axes = np.stack([values * half, values * ~half]), "Z" + axes
    if pixels.ndim == 2 and dtype in ("u1", "u2", "f4") and rng.integers(2):
        values, options["photometric"] = (
            values.dtype.type(255 * SCALES[dtype]) - values,
            "miniswhite",
        )
    tifffile.imwrite(path, values, metadata={"axes": str(axes)}, **options)


def scan_of(stored, kind="MONOCHROME2", bits=12, **tags):
    scan = pydicom.Dataset()
    scan.SOPClassUID = uid.SecondaryCaptureImageStorage
    scan.set_pixel_data(stored, kind, bits)
    scan.update(tags)
    return scan


def write_any_dicom(path, pixels, rng):
    if pixels.ndim == 3:
        return scan_of(pixels, "RGB", 8).save_as(path, enforce_file_format=True)
    slope, intercept = rng.choice([1, 2, 4]), rng.choice([0, 0, 64])
    stored = (pixels.astype(np.int16) * 16 - intercept) // slope
    stored, kind = stored.astype("i2" if intercept else "u2"), "MONOCHROME2"
    if not intercept and rng.integers(2):
        stored, kind = 4095 - stored, "MONOCHROME1"
    scan = scan_of(stored, kind, 12 + bool(intercept))
    scan.RescaleSlope, scan.RescaleIntercept = int(slope), int(intercept)
    if not intercept and (choice := rng.integers(3)):
        frame = imagecodecs.jpeg8_encode(stored, lossless=True, bitspersample=12)
        frame = frame if choice == 1 else imagecodecs.jpegls_encode(stored)
        scan.file_meta.TransferSyntaxUID = (
            uid.JPEGLosslessSV1 if choice == 1 else uid.JPEGLSLossless
        )
        scan.PixelData = pydicom.encaps.encapsulate([frame])
    return scan.save_as(path, enforce_file_format=True)


@pytest.mark.parametrize("write", [write_any_tiff, write_any_dicom])
@pytest.mark.parametrize("channels", [1, 3])
def test_one_picture_is_read_alike_in_any_type_byte_order_polarity_and_layout(
    tmp_path, write, channels
):
    for seed in range(60):
        pixels = picture(rng := np.random.default_rng(seed), channels)
        write(path := tmp_path / "picture", pixels, rng)
        assert original_size(path) == (56, 40), seed
        for reading in (reading_of([path]), reading_of([pixels])):
            np.testing.assert_array_equal(read(path, reading), pixels, f"seed {seed}")


def test_dicom_is_found_without_a_suffix_and_its_padding_is_no_data(tmp_path):
    pixels = picture(np.random.default_rng(0))
    stored = pixels.astype(np.int16) * 16
    stored[:20, :9], pixels[:20, :9] = -2000, 0
    scan = scan_of(np.stack([stored, stored]), bits=16)
    scan.add_new("PixelPaddingValue", "SS", -2000)
    for name in ("IM0001", "1.2.840.7"):
        scan.save_as(tmp_path / name, enforce_file_format=True)
    (tmp_path / "LICENSE").write_text("text")
    assert len(scan_unlabeled(tmp_path).pictures) == 2
    np.testing.assert_array_equal(read(tmp_path / "IM0001"), pixels)


@pytest.mark.parametrize("spoilt", [np.s_[5, 5], np.s_[:, 9], np.s_[:8, :8], np.s_[::7, ::5]])
@pytest.mark.parametrize(("dtype", "value"), [("u2", 65535), ("i4", -9999)])
def test_hot_pixels_lines_and_fillers_do_not_move_the_scale(spoilt, dtype, value):
    clean = picture(np.random.default_rng(0))
    values = clean.astype(dtype) * 4
    values[spoilt], clean[spoilt] = value, 255 * (value > 0)
    assert reading_of([values] * 3).levels == (0, 1023)
    np.testing.assert_array_equal(read(values, Reading()), clean)


def test_a_declared_no_data_value_is_black_and_sets_no_level(tmp_path):
    heights = picture(np.random.default_rng(0)) / np.float32(4) + 300
    expected = read(heights, reading := reading_of([heights]))
    heights[:9, :9], expected[:9, :9] = 420, 0
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[(NO_DATA, "s", 0, "420")])
    assert reading_of([tmp_path / "a.tif"]) == reading
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), expected)


def test_a_no_data_value_past_the_range_of_floats_blanks_nothing_else(tmp_path):
    heights = picture(np.random.default_rng(0)) - np.float32(128)
    expected = read(heights)
    heights[0, 0], expected[0, 0] = np.finfo("f4").min, 0
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[(NO_DATA, "s", 0, "-3.402824e+38")])
    assert (heights == 0).any()
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), expected)


def test_small_bright_spots_are_no_outliers():
    values = np.random.default_rng(0).normal(100, 5, (200, 200))
    values[50:54, 50:54] = 3000 + np.arange(16).reshape(4, 4)
    assert reading_of([values.astype(np.uint16)] * 3).levels == (0, 4095)


def test_one_more_picture_seldom_moves_the_levels_and_a_stray_never():
    rng, moved = np.random.default_rng(0), 0
    for _ in range(20):
        offset, gain = rng.uniform(-500, 500), rng.uniform(0.01, 9)
        pictures = [offset + gain * rng.normal(1, 0.1) * picture(rng) for _ in range(31)]
        black, white = levels = reading_of(pictures[1:]).levels
        assert black <= offset < offset + 200 * gain < white < black + 900 * gain
        assert reading_of([*pictures[1:], (pictures[0] + 600) * 1e4]).levels == levels
        moved += reading_of(pictures).levels != levels
    assert moved <= 2


def test_the_users_levels_hold_for_every_type():
    reading = reading_of([np.uint16([[0, 9]])], levels=[100, 356])
    for dtype in ("u2", "f4"):
        assert read(np.array([[0, 150, 4000]], dtype), reading).tolist() == [[0, 50, 255]]


def test_classes_that_differ_only_in_level_are_told_apart_by_a_stored_model(tmp_path):
    rng, labels = np.random.default_rng(0), np.tile([200, 800, 3200], 10)
    images = [(level * rng.uniform(0.7, 1.2, (40, 40))).astype(np.uint16) for level in labels]
    FeedbackClassifier(settings=SMALL).fit(images[:15], labels[:15]).save(tmp_path / "model.h5")
    model = load(tmp_path / "model.h5")
    assert model.score(images[15:], labels[15:]) == 1
    with pytest.raises(InputError, match="far above the training pictures' levels"):
        model.predict([images[2] * 16])


@pytest.mark.parametrize(("n", "telling"), [(2, 1), (3, 2), (8, 7), (30, 11)])
def test_a_class_that_shows_in_one_band_only_is_found(tmp_path, n, telling):
    rng, labels = np.random.default_rng(0), [5, 10] * 16
    for i, period in enumerate(labels):
        planes = [rng.integers(60000, size=(64, 64), dtype=np.uint16) for _ in range(n)]
        planes[telling] = stripes(rng, period, side=64).astype(np.uint16)
        tifffile.imwrite(
            tmp_path / f"{i}.tif", np.stack(planes), imagej=True, metadata={"axes": "CYX"}
        )
    paths = [tmp_path / f"{i}.tif" for i in range(32)]
    for channels, least, most in (([], 1, 1), ([telling + 1], 1, 1), ([1], 0, 0.8)):
        model = FeedbackClassifier(settings=SMALL | {"channels": channels})
        assert least <= model.fit(paths[:16], labels[:16]).score(paths[16:], labels[16:]) <= most
        assert model.heatmap(paths[0]).shape == (64, 64)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"photometric": "minisblack", "planarconfig": "contig"},
        {"photometric": "rgb", "extrasamples": [0, 0]},
    ],
)
def test_bands_are_read_as_from_an_array(tmp_path, options):
    bands = picture(np.random.default_rng(0), 5)
    tifffile.imwrite(tmp_path / "a.tif", bands, **options)
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), bands)
    np.testing.assert_array_equal(
        read(bands, reading_of([bands], channels=[5, 1])), bands[..., [4, 0]]
    )


def test_unnamed_pages_are_slices_unless_channels_are_picked(tmp_path):
    pages = np.moveaxis(picture(np.random.default_rng(0), 2), 2, 0)
    for page in pages:
        tifffile.imwrite(path := tmp_path / "a.tif", page, append=True)
    np.testing.assert_array_equal(read(path), pages.max(axis=0))
    np.testing.assert_array_equal(read(path, reading_of([path], channels=[2])), pages[1])


def test_a_picture_with_other_channels_than_the_rest_is_refused_with_the_cause():
    bands = picture(np.random.default_rng(0), 5)
    with pytest.raises(InputError, match="3 channels, and most training pictures have 5"):
        read(bands[..., :3], reading_of([bands]))
    with pytest.raises(InputError, match="names channel 6, and it has 5"):
        read(bands, reading_of([bands], channels=[6]))


def test_a_stack_past_the_limit_is_refused_from_its_header(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=(11, 10_000, 10_000), dtype="u2")
    with pytest.raises(InputError, match="limit of 2 GB"):
        read(tmp_path / "a.tif")
