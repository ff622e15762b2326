"""What a video says beside its planes and colour tags: how it is turned, how HDR was mastered, and what is lost."""

import struct

import av

from .encoders import Encoder

_MASTERING, _LIGHT_LEVEL = "MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"
_NAMES = {
    "A53_CC": "the closed captions",
    "DOVI_RPU_BUFFER": "Dolby Vision",
    "DYNAMIC_HDR_PLUS": "HDR10+",
    "ICC_PROFILE": "the ICC profile",
    "SPHERICAL": "the mark of a spherical video",
    "STEREO3D": "the mark of a stereo video",
    "frame_cropping": "the container's crop",
    _MASTERING: "the HDR mastering display",
    _LIGHT_LEVEL: "the HDR light levels",
}
# Each library's words for the mastering display and the light levels.
_HDR_PARAMETERS = {
    "x264-params": ("mastering-display", "cll"),
    "x265-params": ("master-display", "max-cll"),
    "svtav1-params": ("mastering-display", "content-light"),
}


def side_data_of(stream: av.VideoStream, frame: av.VideoFrame) -> dict[str, bytes]:
    return {kind.name: bytes(frame.side_data[kind]) for kind in frame.side_data} | stream.cctx.coded_side_data


def display_matrix(side_data: dict[str, bytes]) -> tuple[int, ...] | None:
    matrix = side_data.get("display_matrix") or side_data.get("DISPLAYMATRIX")
    return struct.unpack("9i", matrix) if matrix else None


def hdr_parameters(side_data: dict[str, bytes], encoder: Encoder) -> list[str]:
    if encoder.parameters is None:
        return []
    (display, light), found = _HDR_PARAMETERS[encoder.parameters], []
    if _MASTERING in side_data:
        pairs = struct.iter_unpack("2i", side_data[_MASTERING][:80])
        *places, darkest, brightest = (above / (below or 1) for above, below in pairs)
        if encoder.name != "libsvtav1":  # H.264 and HEVC count in these steps
            places = [round(place * 50_000) for place in places]
            darkest, brightest = round(darkest * 10_000), round(brightest * 10_000)
        template = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({8},{9})"
        found.append(f"{display}={template.format(*places, brightest, darkest)}")
    if _LIGHT_LEVEL in side_data:
        found.append("{}={},{}".format(light, *struct.unpack_from("2I", side_data[_LIGHT_LEVEL])))
    return found


def lost_side_data(side_data: dict[str, bytes], encoder: Encoder) -> list[str]:
    kept = [_MASTERING, _LIGHT_LEVEL] * bool(encoder.parameters) + ["A53_CC"] * encoder.name.startswith("libx26")
    return [name for kind, name in _NAMES.items() if kind in side_data and kind not in kept]
