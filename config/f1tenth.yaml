# The vehicle preset `f1tenth`, for `car.launch.py config:=` or `car --config`. Copy it and keep
# what you change, and `vehicle.preset`; docs/car.md explains the signs and scales.
/**:
  ros__parameters:
    vehicle:
      preset: f1tenth
      message: ackermann
      drive_topic: drive
      manual_topic: teleop
      joy_topic: joy
      camera_topic: camera/image_raw
      odometry_topic: odom
      steer_scale: 1.0
      drive_scale: 1.0
      enable_button: 5
      takeover_button: 4
    gate:
      steer_rps: 3.2
      mode: shadow  # Name steering or full to drive.
      top_mps: 2.0
    # The preset's own. Set here, they would also win over what a run's logs have shown.
    # controls:
    #   lock_rad: 0.34
    #   wheelbase_m: 0.33
    #   steer_sign: 1
    #   drive_sign: 1
    #   speed_sign: 1
    #   yaw_sign: 1
