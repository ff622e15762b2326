"""The kinds of array that callers bring: numpy, masked, dask and xarray."""

import sys
from typing import Any

import numpy as np

from ..checks import OptionError
from .axes import ChannelAxis, axes_from_names, checked_axes, guess_axes, separated
from .image import Image


def is_lazy(array: Any) -> bool:
    return _is_a(array, "dask.array", "Array")


def in_memory(record: Any) -> Any:
    """With any dask arrays in it computed."""
    return sys.modules["dask"].compute(record)[0] if "dask.array" in sys.modules else record


def image_of(
    given: Any,
    axes: str | None = None,
    channel_axis: ChannelAxis = "auto",
    separate_channels: bool = False,
    valid: Any = None,
    fill: Any = False,
    repair: bool = False,
) -> Image:
    """The arguments are those of `denoise`."""
    labelled = _is_a(given, "xarray", "DataArray")
    array, masked = _unmasked(given.data if labelled else given)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"an image must hold integers or floats, not {array.dtype}")
    if axes is not None and channel_axis != "auto":
        raise OptionError("axes", "and channel_axis cannot be used together")
    if axes is None:
        named = labelled and channel_axis == "auto"
        axes = axes_from_names(given.dims, array.shape) if named else guess_axes(array.shape, channel_axis)
    axes = checked_axes(axes, array.shape)

    def flags_of(flags: Any) -> Any:
        if labelled and _is_a(flags, "xarray", "DataArray"):
            flags = flags.variable.set_dims(dict(given.sizes)).data
        return flags.astype(bool) if is_lazy(flags) and is_lazy(array) else np.asarray(flags, bool)

    if labelled and np.ndim(given.attrs.get("_FillValue", ())) == 0:  # netCDF's gaps, where not decoded to NaN
        masked = array == given.attrs["_FillValue"]
    image = Image(array, separated(axes) if separate_channels else axes, None if valid is None else flags_of(valid))
    image = (image if masked is None else image.without(masked)).mending(flags_of(fill), repair)
    if image.holes is not None and array.size and not is_lazy(array) and not image.holds_data(...).any():
        raise OptionError("fill", "leaves no pixel to fill the others from")
    return image


def like_given(result: Any, given: Any, image: Image) -> Any:
    """The result as the kind of array that was given, with its mask, or its coordinates and attributes."""
    if _is_a(given, "xarray", "DataArray"):
        return given.copy(data=result)
    unfilled = True if image.holes is None else ~image.holes
    if isinstance(given, np.ma.MaskedArray):
        return np.ma.MaskedArray(result, np.ma.getmaskarray(given) & unfilled, fill_value=given.fill_value)
    if is_lazy(given) and (masked := _unmasked(given)[1]) is not None:
        return sys.modules["dask.array"].ma.masked_array(result, masked & unfilled)
    return result


def _is_a(array: Any, module: str, name: str) -> bool:
    """Without importing the module: whoever has such an array already has."""
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


def _unmasked(array: Any) -> tuple[Any, Any]:
    """The plain samples, and the mask or None."""
    if not is_lazy(array):
        return np.asarray(array), np.ma.getmask(array) if np.ma.is_masked(array) else None
    if np.isnan(array.size):
        raise ValueError("the dask array's chunk sizes are unknown: call compute_chunk_sizes() first")
    da = sys.modules["dask.array"]
    if np.ma.isMaskedArray(da.utils.meta_from_array(array)):
        return da.ma.getdata(array), da.ma.getmaskarray(array)
    return array, None
