"""Clean scenes, as float32 RGB from 0 to 1: freely licensed photographs, and pictures drawn here."""

import os
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data

# CC0 or public domain, bundled with scikit-image.
_BUNDLED = (
    "chelsea",
    "coffee",
    "rocket",
    "camera",
    "immunohistochemistry",
    "retina",
    "coins",
    "brick",
    "grass",
    "text",
)
HELD_OUT = ("gb82_baby", "gb82_bulb", "gb82_girl")  # with scikit-image's astronaut, gravel and motorcycle: for tests
_PHOTOS: list[np.ndarray] = []
_CANVAS = 768

Shape = tuple[int, int]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def normal(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)


def grey_of(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]


def draw_scene(rng: Generator, shape: Shape, zoom: float) -> np.ndarray:
    """A scene of any kind. Photographs and textures are enlarged by up to `zoom`."""
    kinds = {"photo": 0.53, "reduced": 0.13, "texture": 0.11, "leaves": 0.07, "field": 0.05, "drawing": 0.04}
    kinds |= {"pattern": 0.03, "stars": 0.025, "spots": 0.015}
    kind = rng.choice(list(kinds), p=list(kinds.values()))
    if kind == "stars":
        return stars(rng, shape, 1).clip(0, 1)
    if kind in ("spots", "texture", "pattern", "reduced"):
        return {"spots": spots, "texture": _fine_texture, "pattern": _pattern, "reduced": _reduced}[kind](
            rng, shape
        ).clip(0, 1)
    if kind in ("drawing", "field"):
        scene = drawing(rng, shape) if kind == "drawing" else _field(rng, shape)
    else:
        sources = _photos() if kind == "photo" else _dead_leaves()
        scene = _regrade(rng, _crop(rng, sources[rng.integers(len(sources))], shape, zoom))
    if rng.random() < (0.05 if kind == "drawing" else 0.12):
        scene = _add_texture(rng, scene, zoom)
    return scene.clip(0, 1)


def photo(rng: Generator, shape: Shape) -> np.ndarray:
    """A part of a photograph, at about its own size. Of two parts it is the more detailed, which has more to teach."""
    parts = [_crop(rng, _photos()[rng.integers(len(_photos()))], shape, 1.25) for _ in range(2)]
    return _regrade(rng, max(parts, key=lambda part: np.abs(np.diff(part[::4, :, 1])).mean())).clip(0, 1)


def close_up(rng: Generator, shape: Shape) -> np.ndarray:
    """What most of a camera's many pixels see: a plain surface, or something out of focus, in any colour and light."""
    scene = _crop(rng, _photos()[rng.integers(len(_photos()))], shape, 12, least=2.5)
    scene = _field(rng, shape) if rng.random() < 0.25 else blur(scene, log_uniform(rng, 0.8, 4))
    scene = _add_texture(rng, scene, 4) if rng.random() < 0.06 else scene
    return (
        scene * np.exp(rng.normal(0, 0.45, 3) * rng.random()).astype(np.float32) * log_uniform(rng, 0.25, 1.1)
    ).clip(0, 1)


def use_photos(images: list[np.ndarray]) -> None:
    """Draw scenes from these 8-bit pictures, in place of the training photos. Call it before drawing any."""
    _PHOTOS[:] = [np.atleast_3d(image) * np.full(3, 1 / 255, np.float32) for image in images]


def _photos() -> list[np.ndarray]:
    if not _PHOTOS:
        use_photos(_training_photos())
    return _PHOTOS


def _training_photos() -> list[np.ndarray]:
    paths = sorted((Path(os.environ["KSVD_DATA"]) / "training").glob("*.webp"))
    images = [cv2.imread(str(path))[..., ::-1] for path in paths if path.stem not in HELD_OUT]
    return images + [getattr(data, name)() for name in _BUNDLED]


@cache
def _reduced_photo(number: int, factor: int) -> np.ndarray:
    return cv2.resize(_photos()[number], None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)


def _reduced(rng: Generator, shape: Shape) -> np.ndarray:
    """A photo at a fraction of its size, and so sharp down to the pixel. A thumbnail shows all of it."""
    number = int(rng.integers(len(_photos())))
    if max(shape) < 64:
        return cv2.resize(_reduced_photo(number, 4), shape[::-1], interpolation=cv2.INTER_AREA)
    return _regrade(rng, _crop(rng, _reduced_photo(number, int(rng.integers(2, 8))), shape, 1, least=1))


def _pebbles(rng: Generator) -> np.ndarray:
    """Lit stones with dark gaps between them."""
    canvas, size = np.zeros((_CANVAS, _CANVAS), np.uint8), rng.uniform(4, 14)
    for _ in range(int(_CANVAS**2 / size**2)):
        centre, axes = rng.integers(_CANVAS, size=2), (size * rng.uniform(0.4, 1.4, 2)).astype(int).tolist()
        angle, shade = rng.uniform(0, 180), rng.normal(150, 30)
        cv2.ellipse(canvas, (centre + 2).tolist(), axes, angle, 0, 360, shade * rng.uniform(0.1, 0.7), -1)
        cv2.ellipse(canvas, centre.tolist(), axes, angle, 0, 360, shade, -1)
    return blur(canvas + 15 * normal(rng, canvas.shape), 1.0)


def _fine_texture(rng: Generator, shape: Shape) -> np.ndarray:
    """A frame full of grass, stones or a part of a photo, seen from so far that no place is flat."""
    if rng.random() < 0.3:
        photo = _photos()[rng.integers(len(_photos()))]
        parts = [_crop(rng, photo, (96, 96), 1) for _ in range(4)]
        return _crop(rng, max(parts, key=lambda part: np.quantile(np.abs(np.diff(part[..., 1])), 0.3)), shape, 1)
    texture = _crop(rng, _textures()[rng.integers(16)], shape, 1, least=0.15)[..., None]
    colour = (rng.uniform(0.3, 0.6) * (1 + rng.normal(0, 0.15, 3))).astype(np.float32)
    return (
        colour
        * (1 + rng.uniform(0.1, 0.45) * texture)
        * (1 + rng.uniform(0, 0.12) * (rng.random() < 0.6) * smooth(rng, shape, 1))
    )


def _pattern(rng: Generator, shape: Shape) -> np.ndarray:
    """Square codes, classes, a halftone or dithering; often resampled, which gives them many values."""
    chance, side = rng.random(), int(rng.integers(1, 7))
    if chance < 0.35:
        modules = rng.integers(2, size=(shape[0] // side + 1, shape[1] // side + 1))
        index = modules.repeat(side, 0).repeat(side, 1)[: shape[0], : shape[1]]
    elif chance < 0.6:
        field = blur(normal(rng, shape), rng.uniform(0.7, 3))
        index = (field / (field.std() + 1e-6) * rng.uniform(1, 8) + 32).clip(0, 63).astype(int)
    else:
        down, across = np.indices(shape) * rng.uniform(0.4, 1.3)
        screen = 0.5 + (np.cos(down + across) + np.cos(down - across)) / 4
        screen = screen if chance < 0.8 else (down * 0.755 + across * 0.57) % 1
        index = (grey_of(_reduced(rng, shape))[..., 0] > screen).astype(int)
    palette = rng.random((64, 3), np.float32)
    palette[:2] = [[rng.uniform(0, 0.2)], [rng.uniform(0.7, 1)]]
    return _crop(rng, blur(palette[index], rng.uniform(0.3, 0.9)), shape, 1.5, least=0.8)


def spots(rng: Generator, shape: Shape) -> np.ndarray:
    """Cells, beads or small coloured details on an even ground."""
    points, width = np.zeros((*shape, 3), np.float32), log_uniform(rng, 0.9, 6)
    count = int(shape[0] * shape[1] * log_uniform(rng, 0.002, 0.04) / width**2) + 1
    points[rng.integers(shape[0], size=count), rng.integers(shape[1], size=count)] = rng.uniform(0.3, 1, (count, 3))
    ground = log_uniform(rng, 0.004, 0.3) * (1 + 0.1 * rng.random() * smooth(rng, shape, 1))
    return ground + blur(points, width) * (6 * width**2 * log_uniform(rng, 0.05, 1))


def mosaic_of(rng: Generator, scene: np.ndarray) -> np.ndarray:
    """As a camera's sensor records it, with nothing to say so."""
    down, across = np.indices(scene.shape[:2]) + rng.integers(2, size=(2, 1, 1))
    gains = np.array([rng.uniform(0.35, 0.9), 1, rng.uniform(0.35, 0.9)], np.float32)
    return np.take_along_axis(scene * gains, (down % 2 + across % 2)[..., None], 2)


@cache
def _dead_leaves() -> list[np.ndarray]:
    """Heaps of ellipses with a power law of sizes, whose statistics are close to a photograph's."""
    rng = np.random.default_rng(1)
    heaps = []
    for _ in range(16):
        palette = _photos()[rng.integers(len(_photos()))].reshape(-1, 3)
        canvas = np.full((2 * _CANVAS, 2 * _CANVAS, 3), 128, np.uint8)
        smallest, stretch = log_uniform(rng, 2, 40), log_uniform(rng, 1, 5)
        radii = np.minimum(smallest / np.sqrt(rng.random(int(1.5e6 / smallest**2 / 3))), 400)
        for radius in radii:
            centre = rng.integers(2 * _CANVAS, size=2).tolist()
            axes = (int(radius * stretch), int(radius / stretch) + 1)
            colour = (255 * palette[rng.integers(len(palette))]).tolist()
            cv2.ellipse(canvas, centre, axes, rng.uniform(0, 180), 0, 360, colour, -1)
        heaps.append(cv2.resize(blur(canvas.astype(np.float32) / 255, 0.8), None, fx=0.5, fy=0.5))
    return heaps


@cache
def _textures() -> list[np.ndarray]:
    """Grass, pebbles and fractals, with mean 0 and deviation 1."""
    rng = np.random.default_rng(2)
    textures = [data.grass()] * 4 + [_pebbles(rng) for _ in range(12)]
    down, across = np.fft.fftfreq(_CANVAS)[:, None], np.fft.rfftfreq(_CANVAS)
    for _ in range(16):
        frequency = np.hypot(down * log_uniform(rng, 0.4, 1), across) + log_uniform(rng, 0.003, 0.05)
        spectrum = np.fft.rfft2(normal(rng, (_CANVAS, _CANVAS))) / frequency ** rng.uniform(0.8, 1.6)
        textures.append(np.fft.irfft2(spectrum))
    return [((texture - texture.mean()) / texture.std()).astype(np.float32) for texture in textures]


def _crop(rng: Generator, source: np.ndarray, shape: Shape, zoom: float, least: float = 0.45) -> np.ndarray:
    """A flipped and resized part of the source, mirrored outward if the source is too small."""
    scale = 1.0 if rng.random() < 0.25 else log_uniform(rng, least, zoom)
    transposed = rng.random() < 0.5
    height, width = shape[::-1] if transposed else shape
    rows, columns = (
        min(max(round(height / scale), 3), source.shape[0]),
        min(max(round(width / scale), 3), source.shape[1]),
    )
    top, left = rng.integers(source.shape[0] - rows + 1), rng.integers(source.shape[1] - columns + 1)
    method = cv2.INTER_AREA if scale < 0.7 else cv2.INTER_CUBIC
    part = cv2.resize(source[top : top + rows, left : left + columns], None, None, scale, scale, method)
    below, beside = max(height - part.shape[0], 0), max(width - part.shape[1], 0)
    part = cv2.copyMakeBorder(part, 0, below, 0, beside, cv2.BORDER_REFLECT)[:height, :width]
    return cv2.flip(cv2.transpose(part) if transposed else part, int(rng.integers(-1, 2)))


def _regrade(rng: Generator, scene: np.ndarray) -> np.ndarray:
    """Other colours, saturation and exposure."""
    saturation = rng.uniform(0.4, 1.4)
    matrix = saturation * np.eye(3)[rng.permutation(3)] + (1 - saturation) / 3
    matrix *= np.exp(rng.normal(0, 0.12, (3, 1))) * (log_uniform(rng, 0.2, 1.5) if rng.random() < 0.4 else 1)
    scene = cv2.transform(scene, matrix)
    return 1 - scene if rng.random() < 0.1 else scene


def smooth(rng: Generator, shape: Shape, channels: int) -> np.ndarray:
    knots = normal(rng, (*rng.integers(2, 7, size=2), channels))
    return np.atleast_3d(cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC))


def _field(rng: Generator, shape: Shape) -> np.ndarray:
    contrast = log_uniform(rng, 0.005, 0.3) if rng.random() < 0.8 else 0
    colour = (rng.uniform(0.1, 0.8) + rng.normal(0, 0.08, 3)).astype(np.float32)
    return colour + contrast * (smooth(rng, shape, 1) + 0.3 * smooth(rng, shape, 3))


def _add_texture(rng: Generator, scene: np.ndarray, zoom: float) -> np.ndarray:
    shape = scene.shape[0], scene.shape[1]
    texture = _crop(rng, _textures()[rng.integers(len(_textures()))], shape, zoom)[..., None]
    cover = (rng.uniform(0, 1.5) + rng.uniform(0.1, 1) * smooth(rng, shape, 1)).clip(0, 1.5)
    tint = (1 + rng.normal(0, 0.12, 3)).astype(np.float32)
    return scene * (1 + log_uniform(rng, 0.05, 0.35) * texture * cover * tint)


def drawing(rng: Generator, shape: Shape) -> np.ndarray:
    """Text, lines, patterns and flat shapes."""
    paper = rng.choice([255, 255, 0, rng.integers(256)])
    canvas = np.full((*shape, 3), paper, np.uint8)
    line_type = cv2.LINE_AA if rng.random() < 0.7 else cv2.LINE_8
    if rng.random() < 0.15:  # stripes or a chessboard
        down, across = np.ogrid[: shape[0], : shape[1]]
        squares = down // int(log_uniform(rng, 1, 60)) * rng.integers(2) + across // int(log_uniform(rng, 1, 60))
        canvas[squares % 2 == 1] = rng.integers(256)
    for _ in range(rng.integers(0, 30) * (rng.random() < 0.7)):
        corners = rng.integers(0, shape[::-1], size=(2, 2)).tolist()
        colour, thickness = rng.integers(256, size=3).tolist(), int(rng.integers(1, 4))
        if rng.random() < 0.3:
            cv2.rectangle(canvas, *corners, colour, -1)
        else:
            cv2.line(canvas, *corners, colour, thickness, line_type)
    if rng.random() < 0.7:
        size, ink = log_uniform(rng, 0.25, 1), [0 if paper > 127 else 255] * 3
        for row in range(10, shape[0], int(size * rng.uniform(26, 50))):
            words = "".join(rng.choice(list("etaoinshrdlucmfwypgTAS     "), 80))
            cv2.putText(canvas, words, (2, row), cv2.FONT_HERSHEY_SIMPLEX, size, ink, 1, line_type)
    scene = canvas.astype(np.float32) / 255
    if rng.random() < 0.4:  # as if scanned
        scene = blur(scene, rng.uniform(0.4, 1)) * (0.75 + 0.05 * smooth(rng, shape, 1)) + 0.1
    return scene


def stars(rng: Generator, shape: Shape, steepness: float) -> np.ndarray:
    """A night sky, not clipped. With a higher `steepness` the brightest stars outshine the rest by more."""
    count = int(shape[0] * shape[1] * log_uniform(rng, *((1e-4, 0.02) if rng.random() < 0.55 else (0.02, 0.3)))) + 1
    sky = np.zeros((*shape, 3), np.float32)
    flux = (0.1 / rng.uniform(log_uniform(rng, 0.002, 0.05), 1, (count, 1)) ** steepness) * rng.uniform(
        0.7, 1, (count, 3)
    )
    np.add.at(sky, (rng.integers(shape[0], size=count), rng.integers(shape[1], size=count)), flux)
    glow = log_uniform(rng, 0.002, 0.2) * np.exp(rng.uniform(0, 0.6) * smooth(rng, shape, 1))
    return blur(sky, log_uniform(rng, 0.55, 2.5)) + glow
