"""First-person RGB frames and true road masks."""

import math

import cv2
import numpy as np

from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Floats, Mask, Pixels
from l2r_planner.sim.camera import FRONT, Viewpoint
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.looks import usual_look, varied_look
from l2r_planner.sim.scenery import Surface, ground_painter

_SHADES = 32  # Texture levels per surface; surfaces x shades must fit a 256-colour table.
_TEXELS, _TEXEL_M = 512, 0.08
_PITCH_ROWS = 40  # Sky to spare above and below, for 9 degrees of pitch.
_PANORAMA = round(2 * math.pi * FRONT.focal_px)
_HORIZON_ROW = FRONT.rows // 2 + _PITCH_ROWS
_DUSK_LIGHT, _DUSK_GRAIN = np.array([0.4, 0.3, 0.27]), np.uint8(2)  # Dim, red and noisy.


def _noise(rng: np.random.Generator, shape: tuple[int, int], scale_px: float) -> Floats:
    """Smooth noise of unit variance that tiles in both directions."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    spectrum = np.fft.rfft2(rng.normal(size=shape)) * np.exp(-((frequency * scale_px) ** 2))
    field = np.fft.irfft2(spectrum, shape)
    return np.asarray(field / field.std(), np.float32)


class Renderer:
    """Draws one circuit. `relight` gives it another day's light and surfaces."""

    def __init__(self, circuit: Circuit) -> None:
        self._painter = ground_painter(circuit)
        rng = stream("texture")
        grain = sum(_noise(rng, (_TEXELS, _TEXELS), scale) for scale in (1, 12, 120))
        self._texture = np.clip(_SHADES / 2 + 3.5 * grain, 0, _SHADES - 1).astype(np.uint8)
        self._clouds = _noise(rng, (FRONT.rows // 2 + 2 * _PITCH_ROWS, _PANORAMA), 110)
        self._skyline = (
            _noise(rng, (1, _PANORAMA), 200)[0] + 0.25 * _noise(rng, (1, _PANORAMA), 8)[0]
        )
        self.relight(rng)

    def relight(self, rng: np.random.Generator, dusk: bool = False, varied: bool = False) -> None:
        """Brightness and tint vary more than surfaces differ, so colour alone finds no road."""
        light = rng.uniform(0.5, 1.35) * rng.uniform(0.86, 1.14, 3) * (_DUSK_LIGHT if dusk else 1)
        self._grain_rng = rng.spawn(1)[0] if dusk else None
        look = varied_look(rng) if varied else usual_look(rng)
        shading = 1 + look.roughness[:, None, None] * np.linspace(-1, 1, _SHADES)[:, None]
        table = np.zeros((256, 3))
        table[: len(Surface) * _SHADES] = np.concatenate(look.colours[:, None] * shading)
        self._table = _pixels(table * light)[:, None]

        rows = np.arange(len(self._clouds), dtype=np.float32)[:, None] - _HORIZON_ROW
        cover = self._clouds * 0.25 + look.cloud + np.exp(rows / 60)
        sky = (np.clip(cover, 0, 1) * 254).astype(np.uint8)
        sky[rows > -look.hills_px * (2 + self._skyline)] = 255
        tones = np.vstack([np.linspace(look.sky[0], look.sky[1], 255), look.hills])
        sky = np.roll(sky, rng.integers(_PANORAMA), axis=1)
        self._sky = cv2.applyColorMap(np.hstack([sky, sky]), _pixels(tones * light)[:, None])

        down = np.linspace(1, 0.6, FRONT.rows - FRONT.bonnet_row)
        gloss = np.outer(down, 0.8 + 0.2 * np.hanning(FRONT.columns))
        self._bonnet = _pixels(gloss[..., None] * look.bonnet * light)
        self._wings_px = look.wings_px

    def frame(self, view: Viewpoint) -> Pixels:
        """RGB, of the size of the view's camera."""
        surfaces, top, camera = self._painter.paint(view), view.first_ground_row, view.camera
        ground = view.ground_from_pixel()
        # Whole tiles of the texture are taken off, since OpenCV keeps texel numbers in 16 bits.
        ground[:2] -= np.outer(np.floor_divide(view[:2], _TEXELS * _TEXEL_M), ground[2]) * (
            _TEXELS * _TEXEL_M
        )
        ground[:2] /= _TEXEL_M
        shades = cv2.warpPerspective(
            self._texture,
            ground,
            (camera.columns, len(surfaces)),
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_WRAP,
        )
        frame = np.empty((camera.rows, camera.columns, 3), np.uint8)
        _fill(frame[:top], self._sky_above(view))
        frame[top : camera.bonnet_row] = cv2.applyColorMap(surfaces * _SHADES + shades, self._table)
        _fill(frame[camera.bonnet_row :], self._bonnet)
        if self._wings_px:
            frame[self._wings(view)] = self._bonnet[0, FRONT.columns // 2]
        if self._grain_rng:
            grain = self._grain_rng.integers(2 * _DUSK_GRAIN + 1, size=frame.shape, dtype=np.uint8)
            frame = np.maximum(frame + grain, _DUSK_GRAIN) - _DUSK_GRAIN
        return frame

    def mask(self, view: Viewpoint) -> Mask:
        """True where `frame` shows road, or would but for a wheel arch."""
        return self._painter.mask(view, Surface.LINE)

    def _sky_above(self, view: Viewpoint) -> Pixels:
        """The panorama is drawn for the reference camera; another sees more or less of it."""
        scale, top = FRONT.focal_px / view.camera.focal_px, view.first_ground_row
        first = _HORIZON_ROW - round(scale * view.row_of(math.inf))
        rows = np.clip([first, first + round(scale * top)], 0, len(self._sky) - 1)
        columns = min(round(scale * view.camera.columns), _PANORAMA)
        column = round(-view.bearing_rad * FRONT.focal_px + (FRONT.columns - columns) / 2)
        column %= _PANORAMA
        return np.asarray(self._sky[rows[0] : max(rows[1], rows[0] + 1), column : column + columns])

    def _wings(self, view: Viewpoint) -> Mask:
        """Where the car's wheel arches rise over the road."""
        camera = view.camera
        rise_px = self._wings_px * np.sin(np.linspace(0.4, 2 * np.pi - 0.4, camera.columns)) ** 2
        above_px = camera.bonnet_row - np.arange(camera.rows)[:, None]
        return np.asarray((above_px > 0) & (above_px < rise_px))


def _fill(part: Pixels, picture: Pixels) -> None:
    if part.size:
        fits = part.shape == picture.shape
        part[:] = picture if fits else cv2.resize(picture, part.shape[1::-1])


def _pixels(colours: Floats) -> Pixels:
    return np.clip(colours, 0, 255).astype(np.uint8)
