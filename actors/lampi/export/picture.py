"""Writing a picture that a later run can recognise."""

from PIL.Image import Image
from PIL.PngImagePlugin import PngInfo

from lampi.files import Kind, StrPath, replacing, suffix_of


def write_picture(image: Image, path: StrPath, kind: Kind, overwrite: bool) -> None:
    """Write PNG or JPEG, as the suffix says, with the mark of `kind` as its comment."""
    with replacing(path, kind, overwrite) as file:
        if suffix_of(path) in (".jpg", ".jpeg"):
            image.save(file, "JPEG", comment=kind.mark)
        else:
            text = PngInfo()
            text.add_text("Comment", kind.mark)
            image.save(file, "PNG", pnginfo=text)
