import os

import numpy as np
import pytest
import rclpy
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image, Joy

from l2r_planner.core.config import Config
from l2r_planner.core.errors import MessageError
from l2r_planner.core.types import Action, Decision, Odometry, Support
from l2r_planner.ros import messages
from l2r_planner.ros.context import ros_context
from l2r_planner.ros.environment import simulation_variables
from l2r_planner.ros.markers import decision_markers
from l2r_planner.ros.tap import Tap


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(0, 2 * 10**18))
def test_values_survive_the_wire(seed, size, stamp_ns):
    rng, header = np.random.default_rng(seed), messages.header_at(stamp_ns)
    frame, latent = rng.integers(256, size=(size, 7, 3), dtype=np.uint8), rng.random(size, "f4")
    mask, odometry = frame[..., 0] > 99, Odometry(latent[0], size)  # A NumPy float and an int.
    decision = Decision(Action(1.0, rng.random()), "global", (Support(1, 2, True, 0.5, 9.0, 1.0),))
    for found, expected in (
        (messages.frame_from_msg(sent(messages.frame_to_msg(frame, header))), frame),
        (messages.mask_from_msg(sent(messages.mask_to_msg(mask, header))), mask),
        (messages.latent_from_msg(sent(messages.latent_to_msg(latent, 7, 0))), (latent, 7)),
        (messages.odometry_from_msg(sent(messages.odometry_to_msg(odometry, 0))), odometry),
        (messages.decision_from_msg(sent(messages.decision_to_msg(decision, 0))), decision),
        (messages.stamp_of(sent(messages.action_to_msg(decision.action, stamp_ns))), stamp_ns),
    ):
        np.testing.assert_equal(found, expected)


def test_bgr_with_padded_rows_is_read():
    image = Image(height=2, width=1, step=4, encoding="bgr8", data=[1, 2, 3, 0, 4, 5, 6, 0])
    assert messages.frame_from_msg(image).tolist() == [[[3, 2, 1]], [[6, 5, 4]]]


@pytest.mark.parametrize(
    ("read", "message", "cause"),
    [
        (messages.frame_from_msg, Image(encoding="32FC1"), "send rgb8 or bgr8"),
        (messages.frame_from_msg, Image(height=2, width=2, step=6, encoding="rgb8"), "0 bytes"),
        (messages.action_from_msg, Joy(axes=[0.0]), "two finite"),
        (messages.action_from_msg, Joy(axes=[float("nan"), 0.0]), "two finite"),
    ],
)
def test_a_bad_message_is_refused(read, message, cause):
    with pytest.raises(MessageError, match=cause):
        read(message)


def test_the_arrow_points_left_for_positive_steering():
    markers = decision_markers(Decision(Action(1, 0), "straight"), Config(), 0)
    _, arrow, path, caption = sent(markers).markers
    assert arrow.points[1].y > 0
    radius_m = 2.9 / np.tan(0.3)
    assert np.allclose([np.hypot(p.x, p.y - radius_m) for p in path.points], radius_m)
    assert caption.text == "straight on"


def test_a_tap_drops_a_message_that_lacks_its_start_and_hears_the_next():
    os.environ |= simulation_variables()
    with ros_context([]):
        node, heard = rclpy.create_node("camera"), []
        camera = node.create_publisher(Image, "frames", 5)
        tap = Tap(node, ["/frames"], [Image], heard.append, 5)
        for _ in range(600):
            if heard:
                break
            tap.look()
            camera.publish(b"\0\1\0\0" + b"\xff" * 100)
            camera.publish(Image(width=7))
            rclpy.spin_once(node, timeout_sec=0.05)
            rclpy.spin_once(node, timeout_sec=0.05)
        first = tap.subscription
        tap.renew_after(3600)
        assert tap.subscription is first
        tap.renew_after(0)
        assert [each for each in node.subscriptions if each.raw] == [tap.subscription] != [first]
        node.destroy_node()
    assert (heard[0].width, tap.subscription.raw) == (7, True)


def test_a_message_that_arrives_cut_short_has_no_stamp():
    data = serialize_message(messages.action_to_msg((0, 0), 5 * 10**9 + 7))
    assert [messages.raw_stamp(data[:size]) for size in (0, 11, 12)] == [0, 0, 5 * 10**9 + 7]
