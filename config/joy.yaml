# The vehicle preset `joy`, for `car.launch.py config:=` or `car --config`. Copy it and keep
# what you change, and `vehicle.preset`; docs/car.md explains the signs and scales.
/**:
  ros__parameters:
    vehicle:
      preset: joy
      message: joy
      drive_topic: cmd_joy
      manual_topic: manual_joy
      camera_topic: camera/image_raw
      odometry_topic: odom
      steer_scale: 1.0
      drive_scale: 1.0
      reverses: true
    # The preset's own. Set here, they would also win over what a run's logs have shown.
    # controls:
    #   steer_axis: 0
    #   accel_axis: 1
    #   steer_sign: 1
    #   drive_sign: 1
    #   speed_sign: 1
    #   yaw_sign: 1
    gate:
      mode: shadow  # Name steering or full to drive.
      top_mps: 2.0
      steer_rps: 1.0
