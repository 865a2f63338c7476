import io

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates

from drawn import burst, photograph, shot_again, washer
from patchforest.core.files import bytes_digest
from patchforest.data.manifest import Picture
from patchforest.data.nearcopies import lookalikes, overlay
from patchforest.data.nearcopies.sets import clusters, find_copies
from patchforest.data.survey import survey
from patchforest.features.shard import thumbnail_of
from support import texture_set


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sets_of(images):
    """For each image, the first that it is a near-copy of."""
    cluster = clusters(find_copies([thumbnail_of(i) for i in images]).pairs, len(images))
    return np.unique(cluster, return_index=True)[1][cluster].tolist()


def saved_again(pixels):
    Image.fromarray(pixels).resize((70, 50)).save(buffer := io.BytesIO(), "JPEG", quality=60)
    return np.asarray(Image.open(buffer))


EDITS = {
    "mirrored": lambda p: p[:, ::-1],
    "turned and cropped": lambda p: np.rot90(p[6:, :-9]),
    "cropped about the centre": lambda p: p[8:-8, 11:-11],
    "darkened": lambda p: p // 3,
    "gamma": lambda p: (255 * (p / 255) ** 0.5).astype(np.uint8),
    "rotated": lambda p: np.asarray(Image.fromarray(p).rotate(3, Image.BILINEAR)),
    "saved again": saved_again,
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_joins_its_original_and_no_other(rng, edit):
    originals = [photograph(rng) for _ in range(20)]
    assert sets_of([*originals, *map(EDITS[edit], originals)]) == [*range(20)] * 2


@pytest.mark.parametrize(("subjects", "frames"), [(1, 1), (2, 2), (3, 4), (6, 2), (9, 20), (6, 40)])
def test_bursts_of_any_length_are_found_whole(rng, subjects, frames):
    originals = [photograph(rng) for _ in range(subjects)]
    images = [shot_again(rng, pixels) for _ in range(frames) for pixels in originals]
    assert sets_of(images) == [*range(subjects)] * frames


@pytest.mark.parametrize(("n", "kinds"), [(8, 2), (90, 3), (200, 10)])
@pytest.mark.parametrize("jitter", [0, 2, 8])
@pytest.mark.parametrize("contrast", [0, 0.5])
def test_distinct_parts_under_a_fixed_camera_are_not_copies(rng, n, kinds, jitter, contrast):
    background = 20 + contrast * photograph(rng, (96, 96))
    parts = [washer(rng, background, i % kinds, jitter) for i in range(n)]
    assert len(set(sets_of(parts))) >= 0.97 * n


def test_copies_are_found_among_parts_under_a_fixed_camera(rng):
    background = photograph(rng, (96, 96)) / 2
    parts = [washer(rng, background, i % 3, 2) for i in range(40)]
    assert sets_of([*parts, *(p[:, ::-1] for p in parts[:10])]) == [*range(40), *range(10)]


def test_a_chain_of_neighbours_does_not_swallow_a_class(rng):
    panorama = photograph(rng, (72, 400))
    frames = [panorama[:, x : x + 96] for x in range(0, 300, 10)]
    found = find_copies([thumbnail_of(p) for p in frames + [photograph(rng) for _ in range(30)]])
    assert found.crowded.tolist() == [True] * 30 + [False] * 30
    assert np.bincount(clusters(found.pairs, 60)).max() <= 6


def test_flat_pictures_and_stripes_of_one_kind_are_not_copies():
    images = [np.full((40, 40), level, np.uint8) for level in range(0, 256, 32)]
    images += texture_set(8)[0]
    assert sets_of(images) == [*range(len(images))]


def test_a_collection_that_is_searched_in_cells_loses_few_copies(rng):
    originals = [photograph(rng, (48, 48)) for _ in range(2100)]
    found = np.array(sets_of([*originals, *(np.rot90(p[2:, :-3]) for p in originals[:200])]))
    assert found[:2100].tolist() == [*range(2100)]
    assert np.mean(found[2100:] == np.arange(200)) >= 0.97


def groups_by_content(images, splits=None, names=None):
    digests = [bytes_digest(image.tobytes()) for image in images]
    thumbnails = dict(zip(digests, map(thumbnail_of, images), strict=True))
    splits, names = splits or [None] * len(images), names or range(len(images))
    pictures = [Picture(f"/{name}", None, side) for name, side in zip(names, splits, strict=True)]
    entries, _ = survey(pictures, digests, {}, thumbnails.__getitem__)
    return {entry.digest: entry.group for entry in entries if entry.picture.split != "test"}


def test_groups_depend_on_neither_names_nor_order(rng):
    images = [copy for _ in range(10) for copy in burst(photograph(rng))]
    groups = groups_by_content(images)
    assert len(set(groups.values())) == 10
    order = rng.permutation(40)
    assert groups_by_content([images[i] for i in order], names=list(-order)) == groups


def test_test_pictures_do_not_decide_how_training_pictures_are_grouped(rng):
    subject = photograph(rng)
    training = [shot_again(rng, subject) for _ in range(10)] + burst(photograph(rng))
    tests = [photograph(rng) for _ in range(50)]
    alone = groups_by_content(training)
    assert len(set(groups_by_content(training + tests).values())) - 50 < len(set(alone.values()))
    assert groups_by_content(training + tests, ["train"] * 14 + ["test"] * 50) == alone


def test_warping_is_scipys_bilinear_interpolation(rng):
    images = rng.random((5, 16, 16), np.float32)
    warps = np.eye(3) + rng.normal(0, 0.2, (5, 3, 3))
    places = np.stack([*((np.indices((16, 16)) + 0.5) / 8 - 1), np.ones((16, 16))])
    for image, warp, got, inside in zip(images, warps, *overlay.warped(images, warps), strict=True):
        at = np.tensordot(warp[:2], places, 1)
        expected = map_coordinates(image, (at + 1) * 8 - 0.5, order=1, mode="nearest")
        np.testing.assert_allclose(got, expected, atol=2e-3)
        np.testing.assert_array_equal(inside, abs(at).max(axis=0) < 1)


def test_the_search_finds_what_warping_every_view_would(rng):
    images = np.array([photograph(rng, (48, 48)) for _ in range(12)], np.float32)

    def signatures(warp):
        small = overlay.warped(overlay.shrunk(images, 16), np.tile(warp, (12, 1, 1)))[0]
        rows = overlay.spectrum(overlay.outline(small), 8).reshape(12, -1)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    cosines = np.stack([signatures(w) @ signatures(np.eye(3)).T for w in lookalikes.VIEWS], axis=1)
    cosines[np.arange(12), :, np.arange(12)] = -1
    search = lookalikes.Lookalikes(12, images.__getitem__)
    match, view, cosine = (found[:, 0] for found in search.of(np.arange(12), np.arange(12), 1))
    np.testing.assert_allclose(cosine, cosines.max(axis=(1, 2)), atol=5e-3)
    np.testing.assert_allclose(cosine, cosines[np.arange(12), view, match], atol=5e-3)
