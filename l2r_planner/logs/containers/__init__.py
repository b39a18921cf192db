"""The files that ROS records into. Each reader streams, and gives what lies before any damage."""
