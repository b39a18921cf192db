# The preset `imitation`, for `--config`, `config:=` or `--params-file`. Copy it and keep what you
# change, and `planner.kind`; docs/configuration.md explains each setting.
/**:
  ros__parameters:
    view:
      rows: band
      size_px: 64
      horizon: 0.5
      fov_deg: 90.0
      lens: ideal
      aspect: 0.0
    unet:
      width: 8
      images: 480
      epochs: 25
      batch: 16
      learning_rate: 0.008
    vae:
      latent_size: 16
      width: 8
      images: 1280
      epochs: 60
      finetune_epochs: 1
      batch: 64
      learning_rate: 0.003
    memory:
      mirror: true
    planner:
      kind: imitation
    imitation:
      neighbours: 200
      pace: 1.0
      blind_kph: 30.0
