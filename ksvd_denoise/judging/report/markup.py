"""The pieces that pages are made of. Text becomes HTML through `escape` and nowhere else."""

import base64
import hashlib
import io
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from string import Template
from urllib.parse import quote

import numpy as np

from ...version import __version__

_LARGEST_PROFILE = 8192  # every picture on the page repeats it; those of cameras and screens are smaller


@cache
def asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


def fill(name: str, /, **html: object) -> str:
    return Template(asset(name)).substitute(html)


def document(title: str, body: str, *, style: str, scripts: Sequence[str], head: str = "") -> bytes:
    """A whole page with these assets, whose policy forbids every request and every other script."""
    script = "\n".join(map(asset, scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = fill(
        "document.html",
        title=escape(title),
        head=head,
        style=asset("page.css") + asset(style),
        body=body,
        script=script,
        script_digest=digest,
        version=__version__,
    )
    return page.encode(errors="replace")  # a file's name need not be Unicode


def link(path: str, html: str) -> str:
    return f'<a href="{quote(path, errors="surrogateescape")}">{html}</a>'


def data_attributes(**values: object) -> str:
    return " ".join(f'data-{name.replace("_", "-")}="{escape(str(value))}"' for name, value in values.items())


def definitions(facts: Mapping[str, object]) -> str:
    return "".join(
        f"<div><dt>{escape(name)}</dt><dd>{escape(str(value))}</dd></div>"
        for name, value in facts.items()
        if value is not None
    )


def data_url(pixels: np.ndarray, *, quality: int | None = None, icc_profile: bytes | None = None) -> str:
    """Grey or RGB uint8 pixels, for the `src` of an image: a JPEG of this quality, or else a PNG."""
    from PIL import Image

    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    profile = icc_profile if icc_profile and len(icc_profile) <= _LARGEST_PROFILE else None
    buffer = io.BytesIO()
    if quality is None:
        image.save(buffer, "png", compress_level=1, compress_type=zlib.Z_RLE, icc_profile=profile)
    else:
        image.save(buffer, "jpeg", quality=quality, icc_profile=profile)
    return f"data:image/{'jpeg' if quality else 'png'};base64,{base64.b64encode(buffer.getvalue()).decode()}"
