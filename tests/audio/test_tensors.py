"""PyTorch tensors, where arrays are taken."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import mmf
from mmf.audio import as_channels
from mmf.enhancement import Enhancer
from mmf.enhancement.quality import segmental_snr
from mmf.errors import AudioError
from mmf.files.storage import BUNDLED
from mmf.integrations.hook import for_asr

RATE = 8000
SPEECH = mmf.audio.open_audio(BUNDLED.parent / "samples/babble-10dB.wav").mono(RATE)
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def tracked(dtype):
    """The speech as a model would hand it over, and the array that holds the same values."""
    tensor = torch.tensor(SPEECH, requires_grad=True).to(dtype)
    return tensor, tensor.detach().double().numpy()


@given(
    st.sampled_from([mmf.enhance, for_asr]),
    st.sampled_from(FLOATS),
    st.sampled_from([lambda x: x, lambda x: x[None], lambda x: x.expand(2, -1), lambda x: x.expand(2, -1).T]),
)
def test_a_tensor_comes_back_as_a_tensor_of_its_shape_and_type(process, dtype, layout):
    tensor = layout(tracked(dtype)[0][:RATE])
    before = tensor.detach().clone()
    result = process(tensor, RATE)
    expected = torch.from_numpy(process(before.double().numpy(), RATE)).to(dtype)
    torch.testing.assert_close(result, expected, rtol=0, atol=0)
    assert not result.requires_grad
    result.zero_()
    assert torch.equal(tensor, before)


def test_integer_tensors_are_scaled_like_integer_arrays():
    whole = (SPEECH * 32767).astype(np.int16)
    torch.testing.assert_close(mmf.enhance(torch.from_numpy(whole), RATE), torch.from_numpy(mmf.enhance(whole, RATE)))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_measures_and_mixing_take_tensors(dtype):
    (tensor, array), rate = tracked(dtype), torch.tensor([RATE])
    assert mmf.estimate_snr(tensor[None], rate) == mmf.estimate_snr(array, RATE)
    assert segmental_snr(tensor, tensor / 2, rate) == pytest.approx(6.02, abs=0.01)
    np.testing.assert_allclose(
        as_channels(mmf.mix(tensor, tensor.flip(0), 5, rate))[:, 0], mmf.mix(array, array[::-1], 5, RATE), atol=4e-3
    )


def test_the_recognizer_takes_a_tensor():
    assert mmf.Recognizer.load().recognize(tracked(torch.bfloat16)[0][None], RATE).text == "seven three eight five one"


def test_a_stream_of_tensors_gives_tensors():
    tensor, stream = tracked(torch.float16)[0], Enhancer(RATE, method="dd")
    joined = torch.cat([*map(stream.process, tensor.split(1000)), stream.flush()])
    torch.testing.assert_close(joined, mmf.enhance(tensor, RATE, method="dd"))


@pytest.mark.parametrize(
    ("tensor", "complaint"),
    [
        (torch.zeros(2, 1, RATE), "3-D"),
        (torch.zeros(RATE, dtype=torch.complex64), "complex64"),
        (torch.full((RATE,), torch.inf, dtype=torch.float16), "infinite"),
    ],
)
def test_a_bad_tensor_is_refused(tensor, complaint):
    with pytest.raises(AudioError, match=complaint):
        mmf.enhance(tensor, RATE)
