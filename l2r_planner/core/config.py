"""Every setting, with its range. A setting that a run does not name has the paper's value."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from l2r_planner.core.scale import Scale

MAX_STEPS, MAX_SUBGOALS = 1_000_000, 100
MAX_TRUE_MASKS = 2000  # The reference conditions allow no more.
PINHOLE_FOV_DEG = (40, 130)
BUILT_IN, MODEL_CAR, L2R = "builtin", "f1tenth", "l2r"
ADAPTERS = {
    "carracing": "l2r_planner.sim.outside.carracing:CarRacing",
    "metadrive": "l2r_planner.sim.outside.metadrive:MetaDrive",
    "metadrive-junctions": "l2r_planner.sim.outside.metadrive:MetaDriveJunctions",
    "metadrive-guided": "l2r_planner.sim.outside.metadrive:MetaDriveGuided",
}
_HOST = "^[A-Za-z0-9.-]{1,253}$"

ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Sign = Annotated[Literal[1, -1], BeforeValidator(lambda v: {"1": 1, "-1": -1}.get(str(v), v))]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ViewConfig(Section):
    """The camera, and the part of its frame that the U-Net sees."""

    rows: Annotated[Literal["band", "horizon"], ANY_CASE] = Field(
        "band", description="An even band of the frame, or rows that crowd at the horizon"
    )
    top: float = Field(0.49, ge=0, le=1, description="Top of the band, as a share of the height")
    bottom: float = Field(0.8, ge=0, le=1, description="Bottom of the band, or of the road")
    size_px: int = Field(64, ge=32, le=256, multiple_of=16, description="Side of the band's square")
    horizon: float = Field(0.5, ge=0.05, le=0.9, description="The horizon's share of the height")
    fov_deg: float = Field(
        90.0, ge=1, le=360, description="The camera's angle of view, across; 40 to 130 if ideal"
    )
    height_m: float = Field(1.05, ge=0.3, le=5, description="The camera's height above the road")
    ahead_m: float = Field(2.1, ge=-5, le=5, description="The camera's lead on the car's centre")
    sight_m: float = Field(400.0, ge=20, le=400, description="How far the camera's picture reaches")
    sway: float = Field(1.0, ge=0, le=3, description="How much it pitches; 1 is about 0.3 degrees")
    lens: Annotated[Literal["ideal", "logged", "unknown"], ANY_CASE] = Field(
        "ideal",
        description="A pinhole that frames are redrawn to, or a log's camera as it is, with or "
        "without CameraInfo",
    )
    aspect: float = Field(
        0.0, ge=0, le=10, description="A logged camera's width over its height; 0 is not known"
    )

    @model_validator(mode="after")
    def _has_rows(self) -> "ViewConfig":
        if self.bottom - self.top < 0.05:
            raise ValueError("view.bottom must exceed view.top by 0.05 or more")
        return self

    @model_validator(mode="after")
    def _has_pinhole_angle(self) -> "ViewConfig":
        least_deg, most_deg = PINHOLE_FOV_DEG
        is_pinhole = self.lens == "ideal" or self.rows == "horizon"
        if is_pinhole and not least_deg <= self.fov_deg <= most_deg:
            raise ValueError(
                f"view.fov_deg is {self.fov_deg:g}; an ideal lens, and the planner racing, "
                f"need {least_deg} to {most_deg}"
            )
        return self


class UNetConfig(Section):
    width: int = Field(8, ge=2, le=64, description="Channels of the first level; 64 as published")
    images: int = Field(600, ge=8, le=MAX_TRUE_MASKS, description="Phase I frames to train on")
    epochs: int = Field(20, ge=1, le=1000, description="Passes over those frames")
    batch: int = Field(16, ge=2, le=512, description="Frames per gradient step")
    learning_rate: float = Field(3e-3, gt=0, le=1, description="Adam's peak step size")


class VaeConfig(Section):
    latent_size: int = Field(2, ge=1, le=32, description="Dimensions of the latent (m)")
    width: int = Field(
        8,
        ge=2,
        le=64,
        description="Channels of the first layer, 32 as published; for racing, hidden units / 8",
    )
    images: int = Field(600, ge=8, le=100_000, description="Masks per epoch")
    epochs: int = Field(
        150,
        ge=1,
        le=10_000,
        description="Epochs after phase I; for racing, in each update of training",
    )
    finetune_epochs: int = Field(1, ge=0, le=1000, description="Epochs in each later update")
    batch: int = Field(128, ge=1, le=4096, description="Masks per gradient step")
    learning_rate: float = Field(1e-3, gt=0, le=1, description="Adam's step size")


class MemoryConfig(Section):
    grid_cells: int = Field(100, ge=1, le=1000, description="Cells along each latent axis (g)")
    history_steps: int = Field(3, ge=1, le=20, description="Latents matched at once (p)")
    lookahead_steps: int = Field(10, ge=0, le=200, description="Steps of value look-ahead (k)")
    discount: float = Field(0.97, gt=0, lt=1, description="Discount per step (gamma)")
    unsafe_offset_steps: int = Field(
        4, ge=1, le=200, description="Frames before a crash that count as crashed"
    )
    value: Annotated[Literal["point", "cell"], ANY_CASE] = Field(
        "point", description="Look ahead over each point's return, or its cell's mean"
    )
    mirror: bool = Field(True, description="Also remember each drive flipped left to right")


class PlannerConfig(Section):
    kind: Annotated[Literal["paper", "racing", "imitation"], ANY_CASE] = Field(
        "paper", description="Which planner drives; the rest of this section is for the paper's"
    )
    cruise_kph: float = Field(48.0, ge=1, le=200, description="The speed that cruise control holds")
    actions: Annotated[Literal["discrete", "continuous"], ANY_CASE] = Field(
        "discrete", description="Steer left, straight or right, or anything between"
    )
    max_steer: float = Field(1.0, gt=0, le=1, description="The hardest steering that is tried")
    radius_cells: int = Field(1, ge=0, le=50, description="Reach of the search in the grid (n)")
    neighbours: int = Field(10, ge=1, le=1000, description="Closest points that are ranked (q)")
    value_threshold: float = Field(0.0, description="Least value worth following (val_thresh)")
    value_percentile: float = Field(
        0.0, ge=0, le=100, description="If above 0, that percentile of values is the threshold"
    )
    trial_steps: int = Field(10, ge=1, le=100, description="How long phase III holds a new action")
    unsafe_neighbours: int = Field(5, ge=1, le=100, description="Points that judge a state unsafe")


class RacingConfig(Section):
    wheelbase_m: float = Field(2.9, ge=1, le=10, description="The car's wheelbase")
    width_m: float = Field(1.68, ge=0.5, le=4, description="The car's width")
    pace: float = Field(0.85, ge=0.2, le=1, description="Share of the grip used at first sight")
    practised_pace: float = Field(0.93, ge=0.2, le=1, description="The most that practice reaches")
    clearance_m: float = Field(
        1.2, ge=0, le=5, description="Room left between the car and the road's edge at first sight"
    )
    neighbours: int = Field(48, ge=1, le=1000, description="Similar views that bound the speed")
    caution: float = Field(
        0.9, ge=0.5, le=1, description="Share of their roads that the car must be able to brake for"
    )
    retrieval: bool = Field(
        True, description="Consult similar views; off only to measure its worth"
    )
    places: bool = Field(True, description="Use the memory of practised circuits")


class ImitationConfig(Section):
    neighbours: int = Field(
        200, ge=10, le=2000, description="Demonstrated moments that one decision draws on"
    )
    pace: float = Field(1.0, ge=0.1, le=1, description="Share of the demonstrated speed")
    blind_kph: float = Field(
        30.0, ge=1, le=200, description="Top speed of a car with odometry, from logs without it"
    )


class SubgoalsConfig(Section):
    count: int = Field(
        0, ge=0, le=MAX_SUBGOALS, description="Sectors to seek in the demonstrations' laps"
    )
    reward: Annotated[Literal["given", "sectors", "distance"], ANY_CASE] = Field(
        "given", description="Learn from the stored reward, the sectors passed, or the odometer"
    )

    @model_validator(mode="after")
    def _has_sectors(self) -> "SubgoalsConfig":
        if self.reward == "sectors" and not self.count:
            raise ValueError("subgoals.reward = sectors needs a subgoals.count")
        return self


class ControlsConfig(Section):
    """How a vehicle's messages, in a log or live, relate to steering, pedal and odometry."""

    scale: float = Field(
        1.0, ge=1, le=30, description="10 plans for a 1:10 car as for its full-size equal"
    )
    lock_rad: float = Field(
        0.3, ge=0.05, le=1.6, description="The wheels' angle at a steering of 1"
    )
    wheelbase_m: float = Field(2.9, ge=0.05, le=10, description="Turns a Twist into that angle")
    top_mps: float = Field(
        10.0, gt=0, le=100, description="Without odometry, the commanded speed at a pedal of 1"
    )
    steer_axis: int = Field(0, ge=0, le=7, description="The axis of a Joy message that steers")
    accel_axis: int = Field(1, ge=0, le=7, description="Its axis for the pedal")
    steer_sign: _Sign = Field(1, description="-1 if a positive steering turns right")
    steer_gain: float = Field(
        1.0, ge=0.001, le=1000, description="Multiplies a message's steering; 0.01745 for degrees"
    )
    twist_turn: Annotated[Literal["yaw_rate", "angle"], ANY_CASE] = Field(
        "yaw_rate", description="What a Twist command's angular.z holds"
    )
    drive_sign: _Sign = Field(1, description="-1 if a positive speed or pedal drives backwards")
    speed_sign: _Sign = Field(1, description="-1 if the odometry's speed is reversed")
    yaw_sign: _Sign = Field(1, description="-1 if the odometry's yaw rate is")
    odometry: Annotated[Literal["auto", "twist", "poses"], ANY_CASE] = Field(
        "auto", description="Which part of a logged Odometry is believed; auto compares the two"
    )
    pitch_deg: float = Field(
        0.0, ge=-45, le=45, description="How far a camera with CameraInfo points below the run's"
    )


class TrainingConfig(Section):
    tracks: Annotated[list[str], _ONE_OR_MORE] = Field(
        ["thruxton"], min_length=1, max_length=1000, description="Circuits, taken in turn"
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of every random draw")
    steps: int = Field(40_000, ge=0, le=MAX_STEPS, description="Simulator steps in all phases")
    straight_episodes: int = Field(40, ge=1, le=1000, description="Episodes of phase I, at most")
    unsafe_episodes: int = Field(20, ge=0, le=10_000, description="Episodes of phase II, at most")
    episode_steps: int = Field(1000, ge=20, le=100_000, description="Longest training episode")
    start_yaw_rad: float = Field(
        1.1, ge=0, le=1.5, description="Most that a training start points away from the road's way"
    )
    varied_share: float = Field(
        0.0, ge=0, le=1, description="Share of phase I that the built-in simulator recolours"
    )
    threads: int = Field(1, ge=1, le=256, description="Threads for training the networks")
    device: Annotated[str, ANY_CASE] = Field(
        "auto",
        pattern=r"^(auto|cpu|cuda(:[0-9]{1,3})?)$",
        description="Where they train: cpu, cuda or cuda:N; auto takes a GPU if there is one",
    )


class SimConfig(Section):
    name: str = Field(
        BUILT_IN,
        description="builtin, f1tenth, l2r, carracing, metadrive, or an adapter's MODULE:CLASS",
    )

    @field_validator("name")
    @classmethod
    def _is_known(cls, name: str) -> str:
        known = [BUILT_IN, MODEL_CAR, L2R, *ADAPTERS]
        if name.lower() in known:
            return name.lower()
        if re.fullmatch(r"\w[\w.]*:\w+", name):
            return name
        raise ValueError(
            f"there is no simulator {name!r}; choose from {', '.join(known)}, "
            "or give an adapter as MODULE:CLASS"
        )

    @property
    def is_outside(self) -> bool:
        """Whether it is reached through an adapter, and has roads and a camera of its own."""
        return not self.is_built_in and self.name != L2R

    @property
    def is_built_in(self) -> bool:
        return self.name in (BUILT_IN, MODEL_CAR)


def _port(number: int, purpose: str) -> Any:
    return Field(number, ge=1, le=65_535, description=purpose)


class L2rConfig(Section):
    """How the Arrival simulator is reached, and where `serve` stands in for it."""

    host: str = Field(
        "127.0.0.1", pattern=_HOST, description="The simulator's IPv4 address or name"
    )
    control_port: int = _port(16_000, "Its websocket")
    action_port: int = _port(7077, "Its UDP port for actions")
    pose_port: int = _port(7078, "The UDP port on this host that it sends poses to")
    camera_port: int = _port(8008, "Its front camera")
    mask_port: int = _port(9008, "Its front mask camera")
    level: Annotated[Literal["auto", "thruxton", "anglesey", "vegas"], ANY_CASE] = Field(
        "auto", description="The level that the track is a map of; auto goes by its name"
    )
    max_steer: float = Field(0.3, ge=0.05, le=1, description="The most steering that is requested")
    timeout_s: float = Field(10.0, ge=0.5, le=600, description="For an answer, a pose or a frame")
    reconnect_s: float = Field(
        300.0, ge=0, le=86_400, description="How long a simulator that was lost may take to return"
    )


class Config(Section):
    view: ViewConfig = ViewConfig()
    unet: UNetConfig = UNetConfig()
    vae: VaeConfig = VaeConfig()
    memory: MemoryConfig = MemoryConfig()
    planner: PlannerConfig = PlannerConfig()
    racing: RacingConfig = RacingConfig()
    imitation: ImitationConfig = ImitationConfig()
    subgoals: SubgoalsConfig = SubgoalsConfig()
    controls: ControlsConfig = ControlsConfig()
    training: TrainingConfig = TrainingConfig()
    sim: SimConfig = SimConfig()
    l2r: L2rConfig = L2rConfig()

    @property
    def scale(self) -> Scale:
        return Scale(self.controls.scale)

    @property
    def is_racing(self) -> bool:
        return self.planner.kind == "racing"

    @property
    def imitates(self) -> bool:
        return self.planner.kind == "imitation"


PRESETS = {
    "racing": Config(
        view=ViewConfig(rows="horizon"),
        unet=UNetConfig(images=1500, epochs=20, learning_rate=8e-3),
        vae=VaeConfig(
            latent_size=16,
            width=32,
            images=25_600,
            epochs=24,
            finetune_epochs=2,
            batch=256,
            learning_rate=3e-3,
        ),
        planner=PlannerConfig(kind="racing"),
        training=TrainingConfig(
            tracks=[f"generated:{seed}" for seed in range(1000, 1040)],
            steps=20_000,
            straight_episodes=375,
            unsafe_episodes=40,
            episode_steps=400,
            start_yaw_rad=0.8,
            varied_share=0.4,
        ),
    ),
    "paper": Config(),
    "imitation": Config(
        unet=UNetConfig(images=480, epochs=25, learning_rate=8e-3),
        vae=VaeConfig(latent_size=16, images=1280, epochs=60, batch=64, learning_rate=3e-3),
        planner=PlannerConfig(kind="imitation"),
        training=TrainingConfig(steps=0),
    ),
}
DEFAULT_PRESET = "racing"
