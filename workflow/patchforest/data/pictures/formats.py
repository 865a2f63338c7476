"""Telling whether a file is meant as a picture: by its suffix, which only DICOM may lack."""

from pathlib import Path

READABLE = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".j2k", ".png", ".tif", ".tiff", ".bmp"),
    *(".gif", ".webp", ".avif", ".heic", ".heif", ".hif", ".pbm", ".pgm", ".ppm", ".pnm"),
    *(".dcm", ".dicom", ".ima", ".btf", ".lsm"),
)
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".7z", ".rar")
DICOM_HEAD = 132  # bytes
_UNREADABLE_KINDS = {
    "camera RAW": "3fr arw cr2 cr3 crw dng nef nrw orf pef raf raw rw2 sr2 srw x3f",
    "NIfTI": "nii nii.gz",
    "FITS": "fit fits",
    "microscope": "czi lif mrxs nd2 ndpi oib svs vsi",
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


def is_dicom(head: bytes) -> bool:
    return head[DICOM_HEAD - 4 : DICOM_HEAD] == b"DICM"


def is_picture_file(path: str) -> bool:
    """Scanners name their files `IM0001`, or by a UID, which ends in a number."""
    if is_picture_name(path):
        return True
    file = Path(path)
    if file.suffix.strip(".0123456789") or file.name == "DICOMDIR" or not file.is_file():
        return False
    with file.open("rb") as stream:
        return is_dicom(stream.read(DICOM_HEAD))


def why_unreadable(name: str) -> str | None:
    """The reason, if the name is that of a picture in a format that cannot be read."""
    name = name.lower()
    if not name.endswith(_UNREADABLE_SUFFIXES):
        return None
    return next(reason for suffix, reason in UNREADABLE.items() if name.endswith(suffix))
