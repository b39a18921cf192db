<?xml version="1.0"?>
<package format="3">
  <name>l2r_planner</name>
  <version>0.5.0</version>
  <description>Learns to race from one camera with an episodic memory, on ROS 2</description>
  <maintainer email="maintainers@l2r-planner.invalid">The l2r_planner project</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python libraries are in setup.py: install them with pip. -->
  <exec_depend>ackermann_msgs</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
