"""First-person RGB frames and true road masks."""

import math

import cv2
import numpy as np

from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Floats, Mask, Pixels
from l2r_planner.sim.camera import BONNET_ROW, FOCAL_PX, HEIGHT, WIDTH, Viewpoint
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.scenery import Surface, ground_painter

_SHADES = 32  # Texture levels per surface; surfaces x shades must fit a 256-colour table.
_TEXELS, _TEXEL_M = 512, 0.08
_PANORAMA = round(2 * math.pi * FOCAL_PX)
_DUSK_LIGHT, _DUSK_GRAIN = np.array([0.4, 0.3, 0.27]), np.uint8(2)  # Dim, red and noisy.
_PITCH_ROWS = 40  # Sky to spare above and below, for 9 degrees of pitch.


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
        self._clouds = _noise(rng, (HEIGHT // 2 + 2 * _PITCH_ROWS, _PANORAMA), 110)
        self._skyline = (
            _noise(rng, (1, _PANORAMA), 200)[0] + 0.25 * _noise(rng, (1, _PANORAMA), 8)[0]
        )
        self.relight(rng)

    def relight(self, rng: np.random.Generator, dusk: bool = False) -> None:
        """Brightness and tint vary more than surfaces differ, so colour alone finds no road."""
        light = rng.uniform(0.5, 1.35) * rng.uniform(0.86, 1.14, 3) * (_DUSK_LIGHT if dusk else 1)
        self._grain_rng = rng.spawn(1)[0] if dusk else None
        asphalt = rng.uniform(75, 115) * rng.uniform(0.97, 1.03, 3)
        colours = {
            Surface.GRASS: np.array([rng.uniform(60, 125), rng.uniform(100, 130), 58]),
            Surface.RUN_OFF: asphalt * rng.uniform(1.25, 1.6),
            Surface.KERB_WHITE: np.full(3, 215.0),
            Surface.KERB_RED: np.array([190.0, 45, 40]),
            Surface.LINE: np.full(3, 220.0),
            Surface.ASPHALT: asphalt,
        }
        shading = 1 + rng.uniform(0.15, 0.3) * np.linspace(-1, 1, _SHADES)[:, None]
        table = np.zeros((256, 3))
        table[: len(Surface) * _SHADES] = np.concatenate([colours[s] * shading for s in Surface])
        self._table = _pixels(table * light)[:, None]

        rows = np.arange(len(self._clouds), dtype=np.float32)[:, None] - HEIGHT // 2 - _PITCH_ROWS
        cover = self._clouds * 0.25 + rng.uniform(-0.2, 0.5) + np.exp(rows / 60)
        blue, white = np.array([75, 115, 190]), np.array([205, 210, 215])
        sky = (np.clip(cover, 0, 1) * 254).astype(np.uint8)
        sky[rows > -rng.uniform(2, 6) * (2 + self._skyline)] = 255
        tones = np.vstack([np.linspace(blue, white, 255), rng.uniform([45, 65, 45], [95, 95, 85])])
        sky = np.roll(sky, rng.integers(_PANORAMA), axis=1)
        self._sky = cv2.applyColorMap(
            np.hstack([sky, sky[:, :WIDTH]]), _pixels(tones * light)[:, None]
        )

        gloss = np.outer(np.linspace(1, 0.6, HEIGHT - BONNET_ROW), 0.8 + 0.2 * np.hanning(WIDTH))
        self._bonnet = _pixels(gloss[..., None] * [200, 205, 215] * light)

    def frame(self, view: Viewpoint) -> Pixels:
        """RGB, (384, 512, 3)."""
        surfaces, top = self._painter.paint(view), view.first_ground_row
        ground = view.ground_from_pixel()
        # Whole tiles of the texture are taken off, since OpenCV keeps texel numbers in 16 bits.
        ground[:2] -= np.outer(np.floor_divide(view[:2], _TEXELS * _TEXEL_M), ground[2]) * (
            _TEXELS * _TEXEL_M
        )
        ground[:2] /= _TEXEL_M
        shades = cv2.warpPerspective(
            self._texture,
            ground,
            (WIDTH, len(surfaces)),
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_WRAP,
        )
        frame = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        row = _PITCH_ROWS + round(FOCAL_PX * view.pitch_rad)
        column = round(-view.yaw_rad * FOCAL_PX) % _PANORAMA
        frame[:top] = self._sky[row : row + top, column : column + WIDTH]
        frame[top:BONNET_ROW] = cv2.applyColorMap(surfaces * _SHADES + shades, self._table)
        frame[BONNET_ROW:] = self._bonnet
        if self._grain_rng:
            grain = self._grain_rng.integers(2 * _DUSK_GRAIN + 1, size=frame.shape, dtype=np.uint8)
            frame = np.maximum(frame + grain, _DUSK_GRAIN) - _DUSK_GRAIN
        return frame

    def mask(self, view: Viewpoint) -> Mask:
        """True where `frame` shows road, (384, 512)."""
        mask = np.zeros((HEIGHT, WIDTH), bool)
        mask[view.first_ground_row : BONNET_ROW] = self._painter.paint(view) >= Surface.LINE
        return mask


def _pixels(colours: Floats) -> Pixels:
    return np.clip(colours, 0, 255).astype(np.uint8)
