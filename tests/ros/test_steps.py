import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from l2r_planner.core.plan import Ending, Phase
from l2r_planner.core.types import Odometry
from l2r_planner.ros.records import StepRecord
from l2r_planner.ros.steps import StepAssembler

STEPS = 6


def assemble(order, lost=()):
    """One episode that ends in a crash; `order` says which stream delivers next."""
    assembler, counts = StepAssembler(), dict.fromkeys(order, 0)
    for stream in order:
        step, counts[stream] = counts[stream], counts[stream] + 1
        last = step == STEPS - 1
        if stream == "step":
            record = StepRecord(
                action=(0, 0),
                reward=step,
                fault="off_road" if last else None,
                done=last,
                lap=0,
                segments=0,
                ticket=1,
                phase=Phase.RACE,
                step=step,
                end=None,
                latency_ms=None,
                score=None,
            )
            assembler.add_step(step, record)
        elif (stream, step) not in lost:
            value = np.zeros((2, 8), bool) if stream == "mask" else Odometry(step, 0)
            assembler.add_part(stream, step, value)
    return assembler


orders = st.permutations(["step", "mask", "odometry"] * STEPS)


@given(orders)
def test_streams_are_joined_however_they_interleave(order):
    assembler = assemble(order)
    (episode,) = assembler.episodes
    assert episode.rewards.tolist() == episode.odometry[:, 0].tolist() == list(range(STEPS))
    assert (episode.ending, assembler.open_ticket, assembler.lost) == (Ending.CRASH, None, 0)


@given(orders)
def test_a_lost_mask_splits_the_drive_but_a_crash_is_kept(order):
    assembler = assemble(order, lost={("mask", 2), ("mask", 5)})
    assembler.close()
    found = [(each.rewards.tolist(), each.ending) for each in assembler.episodes]
    assert found == [([0, 1], Ending.CUT), ([3, 4, 5], Ending.CRASH)]
    assert assembler.lost == 2
