"""Clean scenes, as float32 RGB from 0 to 1: freely licensed photographs, and pictures drawn here."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data
from sklearn.datasets import load_sample_image

# CC0 or public domain, bundled with scikit-image; the number is how often each is drawn.
_PHOTOS = {
    "astronaut": 4, "chelsea": 3, "coffee": 4, "rocket": 2, "camera": 3, "immunohistochemistry": 1,
    "hubble_deep_field": 1, "retina": 1, "coins": 1, "brick": 1, "grass": 1, "gravel": 1, "text": 1,
}  # fmt: skip
# CC BY 2.0, by danielbuechele and vultilion on Flickr, bundled with scikit-learn.
_SAMPLE_PHOTOS = {"china.jpg": 4, "flower.jpg": 1}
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
    kind = rng.choice(["photo", "leaves", "field", "drawing", "stars"], p=[0.58, 0.22, 0.07, 0.08, 0.05])
    if kind == "drawing":
        scene = drawing(rng, shape)
    elif kind == "stars":
        return stars(rng, shape, 1).clip(0, 1)
    elif kind == "field":
        scene = _field(rng, shape)
    else:
        sources = _photos() if kind == "photo" else _dead_leaves()
        scene = _regrade(rng, _crop(rng, sources[rng.integers(len(sources))], shape, zoom))
    if rng.random() < (0.15 if kind == "drawing" else 0.45):
        scene = _add_texture(rng, scene, zoom)
    return scene.clip(0, 1)


@cache
def _photos() -> list[np.ndarray]:
    images = [(getattr(data, name)(), count) for name, count in _PHOTOS.items()]
    images += [(load_sample_image(name), count) for name, count in _SAMPLE_PHOTOS.items()]
    photos = []
    for image, count in images:
        photos += [np.atleast_3d(image) * np.full(3, 1 / 255, np.float32)] * count
    return photos


@cache
def _dead_leaves() -> list[np.ndarray]:
    """Heaps of ellipses with a power law of sizes, whose statistics are close to a photograph's."""
    rng = np.random.default_rng(1)
    heaps = []
    for _ in range(24):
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
    """Grass, gravel and fractals, with mean 0 and deviation 1."""
    rng = np.random.default_rng(2)
    textures = [data.grass(), data.gravel()] * 8
    down, across = np.fft.fftfreq(_CANVAS)[:, None], np.fft.rfftfreq(_CANVAS)
    for _ in range(16):
        frequency = np.hypot(down * log_uniform(rng, 0.4, 1), across) + log_uniform(rng, 0.003, 0.05)
        spectrum = np.fft.rfft2(normal(rng, (_CANVAS, _CANVAS))) / frequency ** rng.uniform(0.8, 1.6)
        textures.append(np.fft.irfft2(spectrum))
    return [((texture - texture.mean()) / texture.std()).astype(np.float32) for texture in textures]


def _crop(rng: Generator, source: np.ndarray, shape: Shape, zoom: float) -> np.ndarray:
    """A flipped and resized part of the source, mirrored outward if the source is too small."""
    scale = 1.0 if rng.random() < 0.25 else log_uniform(rng, 0.45, zoom)
    transposed = rng.random() < 0.5
    height, width = shape[::-1] if transposed else shape
    rows, columns = min(round(height / scale), source.shape[0]), min(round(width / scale), source.shape[1])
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


def _smooth(rng: Generator, shape: Shape, channels: int) -> np.ndarray:
    knots = normal(rng, (*rng.integers(2, 7, size=2), channels))
    return np.atleast_3d(cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC))


def _field(rng: Generator, shape: Shape) -> np.ndarray:
    contrast = log_uniform(rng, 0.005, 0.3) if rng.random() < 0.8 else 0
    colour = (rng.uniform(0.1, 0.8) + rng.normal(0, 0.08, 3)).astype(np.float32)
    return colour + contrast * (_smooth(rng, shape, 1) + 0.3 * _smooth(rng, shape, 3))


def _add_texture(rng: Generator, scene: np.ndarray, zoom: float) -> np.ndarray:
    shape = scene.shape[0], scene.shape[1]
    texture = _crop(rng, _textures()[rng.integers(len(_textures()))], shape, zoom)[..., None]
    cover = (rng.uniform(0, 1.5) + rng.uniform(0.1, 1) * _smooth(rng, shape, 1)).clip(0, 1.5)
    tint = (1 + rng.normal(0, 0.12, 3)).astype(np.float32)
    return scene * (1 + log_uniform(rng, 0.015, 0.35) * texture * cover * tint)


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
        scene = blur(scene, rng.uniform(0.4, 1)) * (0.75 + 0.05 * _smooth(rng, shape, 1)) + 0.1
    return scene


def stars(rng: Generator, shape: Shape, steepness: float) -> np.ndarray:
    """A night sky, not clipped. With a higher `steepness` the brightest stars outshine the rest by more."""
    count = int(shape[0] * shape[1] * log_uniform(rng, 1e-4, 1e-2)) + 1
    sky = np.zeros((*shape, 3), np.float32)
    flux = (0.1 / rng.uniform(0.002, 1, (count, 1)) ** steepness) * rng.uniform(0.7, 1, (count, 3))
    sky[rng.integers(shape[0], size=count), rng.integers(shape[1], size=count)] = flux
    glow = log_uniform(rng, 0.002, 0.2) * np.exp(rng.uniform(0, 0.6) * _smooth(rng, shape, 1))
    return blur(sky, rng.uniform(0.7, 2.5)) + glow
