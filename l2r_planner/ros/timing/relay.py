"""A node that does nothing but pass each stamp on: `python -m ... NUMBER`."""

import signal
import sys

import rclpy
from sensor_msgs.msg import Image


def link(number: int) -> str:
    return f"/relay/link_{number}"


def _serve(number: int) -> None:
    rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = rclpy.create_node(f"relay_{number}")
    onward = node.create_publisher(Image, link(number + 1), 20)
    node.create_subscription(
        Image, link(number), lambda m: onward.publish(Image(header=m.header)), 1
    )
    rclpy.spin(node)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _serve(int(sys.argv[1]))
