"""The built-in car and circuit as `serve` shows them: in Arrival's packets, at any time step."""

import math

import cv2
import numpy as np

from l2r_planner.core.seeds import stream
from l2r_planner.core.types import STOP, Action, Pixels
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.site import Site
from l2r_planner.sim.camera import Camera, Viewpoint
from l2r_planner.sim.car import MAX_ACCEL_MPS2, MAX_BRAKE_MPS2, MAX_STEER_RAD, Car
from l2r_planner.sim.renderer import Renderer
from l2r_planner.sim.sensors import Sensors

_STOPPED_MPS, _TOP_REVERSE_MPS = 0.05, 5.0
_MASK_BGR = np.array([wire.OTHER_RGB, wire.ROAD_RGB, wire.CAR_RGB], np.uint8)[:, ::-1]


class Stage:
    def __init__(self, site: Site, seed: int) -> None:
        self.site, self._seed, self._resets = site, seed, 0
        self._renderer = Renderer(site.circuit)
        self.reset()

    def reset(self) -> None:
        """At the circuit's first point, in another light."""
        rng = stream("serve", self._seed, self._resets)
        self._resets += 1
        self._renderer.relight(rng)
        self._sensors, self.car = Sensors(rng), Car(*self.site.circuit.pose(0))
        self._push_mps2 = 0.0
        self.request(0.0, 0.0, wire.DRIVE)

    def request(self, steering: float, accel_mps2: float, gear: int) -> None:
        self._steering, self._gear = max(-1.0, min(1.0, steering)), gear
        self._accel_mps2 = max(-MAX_BRAKE_MPS2, min(MAX_ACCEL_MPS2, accel_mps2))

    def teleport(self, x: float, y: float, compass_rad: float) -> None:
        place = -complex(x, y) - self.site.shift
        self.car = Car(place.real, place.imag, wire.compass_rad(compass_rad))

    @property
    def position(self) -> tuple[float, float, float]:
        """As `teleport` takes it."""
        place = -(complex(self.car.x_m, self.car.y_m) + self.site.shift)
        return place.real, place.imag, wire.compass_rad(self.car.yaw_rad)

    def advance(self, span_s: float) -> None:
        car, asked, before_mps = self.car, self._accel_mps2, self.car.forward_mps
        # As in Arrival, the brake reverses a car that has stopped.
        backs = self._gear == wire.DRIVE and asked < 0 and before_mps < _STOPPED_MPS
        car.in_reverse = backs or self._gear == wire.REVERSE
        pedal = asked / (MAX_ACCEL_MPS2 if asked > 0 else MAX_BRAKE_MPS2) * (-1 if backs else 1)
        if self._gear == wire.PARK:
            pedal = STOP.accel
        elif self._gear == wire.NEUTRAL or (car.in_reverse and before_mps < -_TOP_REVERSE_MPS):
            pedal = min(pedal, 0)
        if span_s > 0:
            car.advance(Action(self._steering / MAX_STEER_RAD, pedal), span_s)
            share = -math.expm1(-span_s / 0.02)
            self._push_mps2 += share * ((car.forward_mps - before_mps) / span_s - self._push_mps2)
            self._sensors.drift(span_s)

    def pose(self) -> bytes:
        odometry = self._sensors.odometry(self.car)
        return wire.pack_pose(
            self.car, odometry, self._push_mps2, self._steering, self._gear, self.site.reference
        )

    def picture(self, camera: Camera, of_classes: bool) -> Pixels:
        """BGR."""
        car = self.car
        view = Viewpoint(car.x_m, car.y_m, car.yaw_rad, self._sensors.pitch_rad, camera)
        if not of_classes:
            return np.asarray(cv2.cvtColor(self._renderer.frame(view), cv2.COLOR_RGB2BGR))
        classes = self._renderer.mask(view).astype(np.uint8)
        classes[camera.bonnet_row :] = 2
        return _MASK_BGR.take(classes, axis=0)
