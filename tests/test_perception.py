import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence

from l2r_planner.core.config import VaeConfig, ViewConfig
from l2r_planner.evaluation.masks import iou
from l2r_planner.perception import view
from l2r_planner.perception.augment import augment
from l2r_planner.perception.export import to_onnx
from l2r_planner.perception.inference import Encoder
from l2r_planner.perception.unet import UNet
from l2r_planner.perception.vae import SigmaVae, kl_loss, reconstruction_loss

seeds = st.integers(0, 10**6)


def test_the_unet_at_full_width_has_the_published_31_million_weights():
    with torch.device("meta"):
        assert round(sum(weights.numel() for weights in UNet(64).parameters()) / 1e6) == 31


def test_augmentation_changes_images_and_moves_their_masks_alike():
    torch.manual_seed(0)
    masks = torch.zeros(64, 1, 64, 64)
    masks[..., 30:, :20] = 1
    images, moved = augment(0.2 + 0.6 * masks.repeat(1, 3, 1, 1), masks)
    for image, mask in zip(images, moved, strict=True):
        assert np.corrcoef(image.mean(0).ravel(), mask.ravel())[0, 1] > 0.999
    flipped = (moved[..., 32:].sum((1, 2, 3)) > moved[..., :32].sum((1, 2, 3))).sum()
    assert 20 < flipped < 44
    assert images.amax((1, 2, 3)).std() > 0.05


@given(seeds, st.floats(0.1, 1))
def test_the_reconstruction_loss_is_the_likelihood_under_the_best_sigma(seed, noise):
    torch.manual_seed(seed)
    inputs = torch.rand(3, 1, 28, 28, dtype=torch.float64)
    decoded = inputs + noise * torch.randn_like(inputs)
    best = min(
        -Normal(decoded, s).log_prob(inputs).sum() for s in noise * np.linspace(0.9, 1.1, 21)
    )
    assert reconstruction_loss(decoded, inputs).item() == pytest.approx(best.item(), abs=2)


def test_a_perfect_reconstruction_has_a_finite_loss_and_gradient():
    decoded = torch.zeros(1, 1, 28, 28, requires_grad=True)
    loss = reconstruction_loss(decoded, torch.zeros(1, 1, 28, 28))
    loss.backward()
    assert loss.isfinite()
    assert decoded.grad.isfinite().all()


@given(seeds)
def test_the_kl_term_is_the_divergence_from_a_unit_normal(seed):
    torch.manual_seed(seed)
    mean, log_variance = torch.randn(2, 5, 2)
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum()
    assert kl_loss(mean, log_variance).item() == pytest.approx(expected.item(), rel=1e-4)


def test_the_exported_encoder_gives_the_latents_of_the_trained_one():
    torch.manual_seed(0)
    vae, masks = SigmaVae(VaeConfig()), np.random.default_rng(0).random((70, 96, 128)) > 0.5
    encoder, shrunk = Encoder(to_onnx(vae, (1, 28, 28))), view.shrink_masks(masks)
    expected = vae(torch.from_numpy(view.vae_input(shrunk))).detach().numpy()
    np.testing.assert_allclose(encoder.latents(shrunk), expected, atol=1e-5)
    np.testing.assert_allclose(encoder.latent(masks[69]), expected[69], atol=1e-5)


@given(st.integers(200, 1100), st.integers(200, 2000))
def test_the_unets_square_lies_back_where_it_came_from_in_any_frame(height, width):
    rows, columns = np.ogrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    road = np.abs(columns - 0.4) < 2 * (rows - 0.5)
    logits = view.view_target(road, ViewConfig()) - 0.5
    found = view.mask_from_logits(logits, ViewConfig())
    assert iou(found[:77], view.resize_mask(road)[:77]) > 0.96
    assert not found[77:].any()  # The bonnet.
