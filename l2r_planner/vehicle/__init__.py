"""What stands between the planner and a vehicle, without ROS: the gate and its limits."""
