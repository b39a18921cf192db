# Parameters for the nodes: `ros2 launch l2r_planner race.launch.py config:=THIS_FILE`.
# Settings of the run, as in racing.yaml, may be added; docs/configuration.md explains each.
/**:
  ros__parameters:
    realtime: false
    timeout_s: 0.24
    patience_s: 60.0
    race:
      track: anglesey
      episodes: 1
      laps: 3
      seed: 0
      practice: false
      learn: false
