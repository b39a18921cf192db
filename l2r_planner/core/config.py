"""Every setting, with its range. The defaults are the preset `paper`."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MAX_STEPS = 1_000_000
MAX_TRUE_MASKS = 2000  # The reference conditions allow no more.

ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ViewConfig(Section):
    """The band of the frame that the U-Net sees."""

    top: float = Field(0.49, ge=0, le=1, description="Top of the band, as a share of the height")
    bottom: float = Field(0.8, ge=0, le=1, description="Bottom of the band")
    size_px: int = Field(64, ge=32, le=256, multiple_of=16, description="Side of the U-Net's input")

    @model_validator(mode="after")
    def _has_rows(self) -> "ViewConfig":
        if self.bottom - self.top < 0.05:
            raise ValueError("view.bottom must exceed view.top by 0.05 or more")
        return self


class UNetConfig(Section):
    width: int = Field(8, ge=2, le=64, description="Channels of the first level; 64 as published")
    images: int = Field(600, ge=8, le=MAX_TRUE_MASKS, description="Phase I frames to train on")
    epochs: int = Field(20, ge=1, le=1000, description="Passes over those frames")
    batch: int = Field(16, ge=2, le=512, description="Frames per gradient step")
    learning_rate: float = Field(3e-3, gt=0, le=1, description="Adam's peak step size")


class VaeConfig(Section):
    latent_size: int = Field(2, ge=1, le=32, description="Dimensions of the latent (m)")
    width: int = Field(8, ge=2, le=64, description="Channels of the first layer; 32 as published")
    images: int = Field(600, ge=8, le=100_000, description="Masks per epoch")
    epochs: int = Field(150, ge=1, le=10_000, description="Epochs after phase I")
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


class TrainingConfig(Section):
    tracks: Annotated[list[str], _ONE_OR_MORE] = Field(
        ["thruxton"], min_length=1, max_length=1000, description="Circuits, taken in turn"
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of every random draw")
    steps: int = Field(40_000, ge=200, le=MAX_STEPS, description="Simulator steps in all phases")
    straight_episodes: int = Field(40, ge=1, le=1000, description="Episodes of phase I, at most")
    unsafe_episodes: int = Field(20, ge=0, le=10_000, description="Episodes of phase II, at most")
    episode_steps: int = Field(1000, ge=20, le=100_000, description="Longest training episode")
    start_yaw_rad: float = Field(
        1.1, ge=0, le=1.5, description="Most that a training start points away from the road's way"
    )
    threads: int = Field(1, ge=1, le=256, description="Threads for training the networks")


class Config(Section):
    view: ViewConfig = ViewConfig()
    unet: UNetConfig = UNetConfig()
    vae: VaeConfig = VaeConfig()
    memory: MemoryConfig = MemoryConfig()
    planner: PlannerConfig = PlannerConfig()
    training: TrainingConfig = TrainingConfig()


PRESETS = {"paper": Config()}
DEFAULT_PRESET = "paper"
