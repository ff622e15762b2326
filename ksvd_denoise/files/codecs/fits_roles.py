"""Which images of a FITS file are no pictures, going by their names."""

import re

_SIDE_WORD = re.compile(
    r"(DQ|[A-Z]*MASK|FLAG|BPM|QUAL(ITY)?|SEG(M|MENTATION)?|CTX|CON(TEXT)?|APERTURE"  # masks
    r"|(STAT|SYS|FLUX|STD)?ERR(OR)?|(I|INV|CO)?VAR(IANCE)?|UNC(ERT|ERTAINTY)?|SIGMA|RMS|STD(DEV)?|STAT"  # errors
    r"|(READ|RD)?NOISE|WHT|WEIGHT|SAMP|TIME"
    r"|WAVE(LENGTH)?|(PIX)?AREA|EXP(OSURE|TIME)?|PSF|WCSDVARR|IMARR)"  # calibration; the last is from D2IMARR
    r"(S|MAP|IM|IMG|IMAGE)?"
)


def is_side_image(name: str) -> bool:
    """Whether a whole word of the name says so: SEG_MAP is a mask, and SEGMENT10 a part of a sensor."""
    return any(_SIDE_WORD.fullmatch(word) for word in re.findall("[A-Z]+", name.upper()))
