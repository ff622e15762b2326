"""TIFF in its dialects: BigTIFF, ImageJ, OME and GeoTIFF."""

from .reading import read
from .writing import write

__all__ = ["read", "write"]
