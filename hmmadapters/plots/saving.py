"""Write a figure to a file."""

import warnings
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..formats.files import FilePath, check_folder, replacing

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "tif", "tiff", "webp")
DOTS_PER_INCH = 150


def check_plot_path(path: FilePath | None) -> None:
    """Refuse a name that `save` would, so that a command can do so before its work. It loads no Matplotlib."""
    if path is None:
        return
    if Path(path).suffix[1:].lower() not in FORMATS:
        raise InputError(f"{path}: a picture's name must end in one of .{', .'.join(FORMATS)}")
    check_folder(path)


def save(picture: Any, path: FilePath, *, dpi: float = DOTS_PER_INCH) -> None:
    """Save a figure, or that of some axes, in the format of the name's extension. The file appears only when whole."""
    check_plot_path(path)
    with replacing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # such a letter is drawn as a box
        picture.figure.figure.savefig(draft, format=Path(path).suffix[1:].lower(), dpi=dpi)
