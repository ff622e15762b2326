"""TIFF in its dialects: BigTIFF, ImageJ, OME and GeoTIFF."""

from ...formats import TIFF, Capacity
from .reading import read
from .writing import write

_FEATURES = "alpha bands stack cmyk parts extras premultiplied nodata white_is_zero icc exif xmp dpi density text iptc"
CAPACITIES = {TIFF: Capacity(_FEATURES, None, float_white="photos")}

__all__ = ["CAPACITIES", "read", "write"]
