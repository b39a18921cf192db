# `make demo`: the preset `paper`, slower and with less training.
/**:
  ros__parameters:
    unet:
      epochs: 12
    vae:
      epochs: 80
    planner:
      cruise_kph: 40.0
    training:
      steps: 20000
