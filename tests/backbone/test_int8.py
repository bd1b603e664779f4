import pytest
import torch
from torch import nn

from paracap.backbone import int8


class Tower(nn.Module):
    """As in the real ones, a channel lies far from the others."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.body = nn.ModuleDict({"layers": nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 32))})
        self.body.layers[0].weight.data[:, 0] /= 300

    def forward(self, inputs):
        return (self.body.layers(inputs + 300 * (torch.arange(32) == 0)).flatten(1),)


@pytest.mark.parametrize("convolve", [False, True])
def test_rounding_survives_an_outlying_channel(convolve):
    tower, (unseen, *batches) = Tower(), torch.randn(5, 8, 20, 32)
    (exact,) = tower(unseen)
    ranges = int8.calibrate(tower, batches)
    assert list(ranges) == ["body.layers.0", "body.layers.2"]
    assert torch.equal(tower(unseen)[0], exact)

    int8.quantize(tower, ranges, convolve)
    assert 0 < (tower(unseen)[0] - exact).norm() / exact.norm() < 0.04
