"""From a torch module to the ONNX model that drives."""

import io
import warnings

import torch
from torch import nn


def to_onnx(module: nn.Module, input_shape: tuple[int, ...]) -> bytes:
    """`input_shape` leaves out the batch, which stays free."""
    model = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor takes seconds in every update.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            module.eval(),
            (torch.zeros(1, *input_shape),),
            model,  # type: ignore[arg-type]
            input_names=["input"],
            dynamic_axes={"input": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    return model.getvalue()
