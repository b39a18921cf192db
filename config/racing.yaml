# The preset `racing`, for `--config`, `config:=` or `--params-file`. Copy it and keep what you
# change, and `planner.kind`; docs/configuration.md explains each setting.
/**:
  ros__parameters:
    view:
      rows: horizon
      bottom: 0.8
      horizon: 0.5
      fov_deg: 90.0
      height_m: 1.05
      ahead_m: 2.1
      sight_m: 400.0
      sway: 1.0
      lens: ideal
      aspect: 0.0
    unet:
      width: 8
      images: 1500
      epochs: 20
      batch: 16
      learning_rate: 0.008
    vae:
      latent_size: 16
      width: 32
      images: 25600
      epochs: 24
      finetune_epochs: 2
      batch: 256
      learning_rate: 0.003
    memory:
      mirror: true
    planner:
      kind: racing
    racing:
      wheelbase_m: 2.9
      width_m: 1.68
      pace: 0.85
      practised_pace: 0.93
      clearance_m: 1.2
      neighbours: 48
      caution: 0.9
      retrieval: true
      places: true
    training:
      seed: 0
      steps: 20000
      straight_episodes: 375
      unsafe_episodes: 40
      episode_steps: 400
      start_yaw_rad: 0.8
      varied_share: 0.4
      threads: 1
      device: auto
