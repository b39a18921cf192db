# The preset `paper`, for `--config`, `config:=` or `--params-file`. Copy it and keep what you
# change, and `planner.kind`; docs/configuration.md explains each setting.
/**:
  ros__parameters:
    view:
      rows: band
      top: 0.49
      bottom: 0.8
      size_px: 64
      horizon: 0.5
      fov_deg: 90.0
      lens: ideal
      aspect: 0.0
    unet:
      width: 8
      images: 600
      epochs: 20
      batch: 16
      learning_rate: 0.003
    vae:
      latent_size: 2
      width: 8
      images: 600
      epochs: 150
      finetune_epochs: 1
      batch: 128
      learning_rate: 0.001
    memory:
      grid_cells: 100
      history_steps: 3
      lookahead_steps: 10
      discount: 0.97
      unsafe_offset_steps: 4
      value: point
      mirror: true
    planner:
      kind: paper
      cruise_kph: 48.0
      actions: discrete
      max_steer: 1.0
      radius_cells: 1
      neighbours: 10
      value_threshold: 0.0
      value_percentile: 0.0
      trial_steps: 10
      unsafe_neighbours: 5
    training:
      tracks:
      - thruxton
      seed: 0
      steps: 40000
      straight_episodes: 40
      unsafe_episodes: 20
      episode_steps: 1000
      start_yaw_rad: 1.1
      varied_share: 0.0
      threads: 1
      device: auto
