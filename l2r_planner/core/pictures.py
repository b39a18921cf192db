"""From the pixels of a camera message or an image file to an RGB frame."""

from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from l2r_planner.core.errors import MessageError
from l2r_planner.core.types import Pixels

MAX_PIXELS = 50_000_000
_COLOURS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGRBG2RGB),
}
_LAYOUTS: dict[str, tuple[str, int, int | None]] = {
    **{f"{name}8": ("u1", *rest) for name, rest in _COLOURS.items()},
    **{f"{name}16": ("u2", *rest) for name, rest in _COLOURS.items()},
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "8uc1": ("u1", *_COLOURS["mono"]),
    "8uc3": ("u1", *_COLOURS["bgr"]),
    "8uc4": ("u1", *_COLOURS["bgra"]),
    "16uc1": ("u2", *_COLOURS["mono"]),
    "32fc1": ("f4", 1, None),
}
"""An encoding's number type, its channels, and OpenCV's way from it to RGB."""
CAMERA_ENCODINGS = tuple(name for name, layout in _LAYOUTS.items() if layout[0] != "f4")
GREY_ENCODINGS = ("mono8", "8uc1")


class RawImage(Protocol):
    """A sensor_msgs/Image, from rclpy or from a bag."""

    encoding: str
    height: int
    width: int
    step: int
    is_bigendian: int
    data: Any


def raw_pixels(image: RawImage, *encodings: str) -> NDArray[Any]:
    """(rows, columns, channels), without the padding that a row may have."""
    encoding = image.encoding.lower()
    if encoding not in encodings:
        raise MessageError(f"an image is {image.encoding!r}; send {' or '.join(encodings)}")
    kind, channels, _ = _LAYOUTS[encoding]
    dtype = np.dtype(kind).newbyteorder(">" if image.is_bigendian else "<")
    rows = image.height * 3 // 2 if encoding.startswith("nv") else image.height
    row_bytes = image.width * channels * dtype.itemsize
    if not 0 < row_bytes <= image.step or not 0 < rows * image.step <= len(image.data):
        raise MessageError(
            f"an image of {image.width} x {image.height} with {image.step} bytes a row "
            f"holds {len(image.data)} bytes"
        )
    strides = (image.step, channels * dtype.itemsize, dtype.itemsize)
    return np.ndarray((rows, image.width, channels), dtype, image.data, strides=strides)


def frame_from_raw(image: RawImage) -> Pixels:
    pixels = raw_pixels(image, *CAMERA_ENCODINGS)
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    return _in_rgb(pixels, _LAYOUTS[image.encoding.lower()][2])


def frame_from_compressed(data: Any, form: str = "") -> Pixels:
    """From a JPEG or PNG file; `form` is a CompressedImage's, as "rgb8; jpeg compressed bgr8"."""
    source, _, packed = form.lower().partition(";")
    if source.startswith("bayer") and source in _LAYOUTS:
        return _in_rgb(decoded(data, cv2.IMREAD_GRAYSCALE), _LAYOUTS[source][2])
    pixels = decoded(data, cv2.IMREAD_COLOR)
    return _in_rgb(pixels, None if "compressed rgb" in packed else cv2.COLOR_BGR2RGB)


def decoded(data: Any, flags: int) -> NDArray[Any]:
    """An image file's pixels, as OpenCV orders them."""
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if len(data) else None
    except cv2.error:
        pixels = None
    if pixels is None:
        raise MessageError(f"{len(data)} bytes are not a whole JPEG or PNG picture")
    if pixels.shape[0] * pixels.shape[1] > MAX_PIXELS:
        raise MessageError(f"a picture is over the limit of {MAX_PIXELS // 10**6} megapixels")
    return pixels


def jpeg(frame: Pixels) -> bytes:
    """With colour at full resolution, as the far road is a few pixels wide."""
    quality = (cv2.IMWRITE_JPEG_QUALITY, 92)
    colour = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    bgr = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, quality + colour)[1].tobytes()


def _in_rgb(pixels: NDArray[Any], code: int | None) -> Pixels:
    try:
        return np.asarray(pixels if code is None else cv2.cvtColor(pixels, code), np.uint8)
    except cv2.error as error:
        raise MessageError(f"an image's encoding does not allow {pixels.shape[:2]}") from error
