"""Telling from its name whether a file is meant as a picture."""

READABLE = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".j2k", ".png", ".tif", ".tiff", ".bmp"),
    *(".gif", ".webp", ".avif", ".heic", ".heif", ".hif", ".pbm", ".pgm", ".ppm", ".pnm"),
)
_UNREADABLE_KINDS = {
    "camera RAW": "3fr arw cr2 cr3 crw dng nef nrw orf pef raf raw rw2 sr2 srw x3f",
    "DICOM": "dcm dicom",
    "NIfTI": "nii nii.gz",
    "FITS": "fit fits",
    "microscope": "czi lif lsm mrxs nd2 ndpi oib svs vsi",
    "vector": "ai eps svg",
    "image editor": "psd xcf",
    "high dynamic range": "exr hdr",
    "JPEG XL": "jxl",
    "TGA": "tga",
}
UNREADABLE = {
    f".{suffix}": f"{kind} files cannot be read; export as PNG, TIFF or JPEG"
    for kind, suffixes in _UNREADABLE_KINDS.items()
    for suffix in suffixes.split()
}
_UNREADABLE_SUFFIXES = tuple(UNREADABLE)


def is_picture_name(name: str) -> bool:
    return name.lower().endswith(READABLE)


def why_unreadable(name: str) -> str | None:
    """The reason, if the name is that of a picture in a format that cannot be read."""
    name = name.lower()
    if not name.endswith(_UNREADABLE_SUFFIXES):
        return None
    return next(reason for suffix, reason in UNREADABLE.items() if name.endswith(suffix))
