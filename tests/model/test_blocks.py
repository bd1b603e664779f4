import pytest
import torch

from paracap.model.blocks import linear


@pytest.mark.parametrize("shape", [(), (0,), (1,), (9,), (3, 7), (2, 5, 13)])
def test_the_fast_product_equals_the_plain_one_for_any_number_of_rows(shape):
    torch.manual_seed(0)
    inputs, weight, bias = torch.randn(*shape, 6), torch.randn(4, 6), torch.randn(4)
    with torch.inference_mode():
        torch.testing.assert_close(linear(inputs, weight, bias), inputs @ weight.T + bias)
