"""Frame to road mask to latent: the U-Net and the sigma-VAE."""
