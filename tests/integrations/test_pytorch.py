"""The PyTorch modules. The tests that need torchaudio are skipped without it: see docs/integrations.md."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader, Dataset

import mmf
from mmf.audio import active_level, rms_level, through_channel
from mmf.errors import MmfError
from mmf.integrations.hook import for_asr
from mmf.integrations.pytorch import Enhance, ForAsr, Mix

ROOT = Path(__file__).parents[2]
RATE = 8000
NOISY = mmf.audio.open_audio(ROOT / "mmf/samples/rumble-5dB.wav").mono(RATE)[:RATE]


@pytest.fixture(scope="module")
def speech(synthetic):
    return torch.from_numpy(synthetic.say(["up", "sideways"], np.random.default_rng(0))[:RATE] / 4)


@pytest.fixture(scope="module")
def noises(synthetic):
    return [synthetic.noise(name, 6, np.random.default_rng(seed)) for seed, name in enumerate(("rumble", "hiss"))]


def snr_of(mixture, speech):
    voice, noise = (through_channel(part.numpy(), RATE, "g712") for part in (speech, mixture - speech))
    return active_level(voice, RATE) - rms_level(noise)


class Augmented(Dataset):
    """One utterance four times over, so that only the noise can tell the items apart."""

    def __init__(self, speech, noises):
        self.speech = speech
        self.transform = torch.nn.Sequential(Mix(RATE, noises), Enhance(RATE))

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.transform(self.speech)


@given(
    st.sampled_from([(Enhance, mmf.enhance), (ForAsr, for_asr)]),
    st.lists(st.integers(0, 2), max_size=3),
    st.sampled_from([torch.float16, torch.bfloat16, torch.float32, torch.float64]),
    st.sampled_from([0, 1, 300, RATE]),
)
def test_each_row_is_what_the_function_gives(pair, batch, dtype, length):
    module, function = pair
    rows = np.reshape(
        [np.roll(NOISY, 500 * row)[:length] for row in range(np.prod(batch, dtype=int))], (*batch, length)
    )
    waveform = torch.tensor(rows, dtype=dtype, requires_grad=True)
    result = module(RATE)(waveform)
    assert (result.shape, result.dtype) == (waveform.shape, dtype)
    assert torch.equal(waveform, torch.tensor(rows, dtype=dtype))
    for index in np.ndindex(*batch) if length else ():
        assert torch.equal(result[index], function(waveform[index], RATE))


def test_options_reach_the_enhancer_and_survive_pickling():
    module = pickle.loads(pickle.dumps(Enhance(RATE, method="dd", floor_db=-6)))
    assert np.array_equal(module(torch.tensor(NOISY)), mmf.enhance(NOISY, RATE, method="dd", floor_db=-6))


def test_mix_sets_the_snr_and_draws_anew_for_each_row(noises, speech):
    torch.manual_seed(0)
    assert snr_of(Mix(RATE, noises[0], 7).half()(speech), speech) == pytest.approx(7, abs=0.05)
    mixtures = Mix(RATE, noises, (5, 15))(speech.expand(30, -1))
    snrs = sorted(snr_of(each, speech) for each in mixtures)
    assert 4.9 < snrs[0] < 7 and 13 < snrs[-1] < 15.1
    added = mixtures - speech
    rumbles = (added[:, 1:] * added[:, :-1]).sum(dim=1) > 0
    assert 5 < rumbles.sum() < 25


def test_mix_reads_a_folder_at_another_rate(speech, tmp_path):
    soundfile.write(tmp_path / "hum.flac", np.sin(2 * np.pi * 1000 * np.arange(22050) / 44100) / 2, 44100)
    noise = Mix(RATE, tmp_path, 0)(speech) - speech
    assert torch.fft.rfft(noise).abs().argmax() == pytest.approx(1000, abs=2)


def test_padding_and_silent_rows_are_left_alone(noises, speech):
    batch = torch.stack([speech, speech, 0 * speech, 1e-20 * speech])[:, None]
    changed = Mix(RATE, noises)(batch, torch.tensor([RATE, 5000, RATE, RATE])) != batch
    assert changed.sum(dim=(1, 2)).tolist() == pytest.approx([RATE, 5000, 0, 0], rel=1e-3)
    assert not changed[1, 0, 5000:].any()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2, "multiprocessing_context": "fork"},
        {"num_workers": 2, "multiprocessing_context": "fork", "persistent_workers": True},
    ],
)
def test_no_worker_or_epoch_repeats_a_noise_and_a_seed_repeats_them_all(noises, speech, options):
    def two_epochs(seed):
        torch.manual_seed(seed)
        loader = DataLoader(data, **options)
        return torch.cat([*loader, *loader])

    data = Augmented(speech, noises)
    data[0]  # the workers inherit a network that is already running
    first = two_epochs(1)
    assert torch.equal(first, two_epochs(1))
    assert len(torch.cat([first, two_epochs(2)]).unique(dim=0)) == 16


def test_spawned_workers_give_what_forked_ones_do(noises, speech):
    def epoch(context):
        seeded = torch.Generator().manual_seed(1)
        return torch.cat(list(DataLoader(data, num_workers=1, multiprocessing_context=context, generator=seeded)))

    data = Augmented(speech, noises)
    assert torch.equal(epoch("fork"), epoch("spawn"))


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: Enhance(RATE, method="magic"), "unknown enhancement method"),
        (lambda: Enhance(16), "sample rate 16 Hz"),
        (lambda: Mix(RATE, []), "at least one"),
        (lambda: Mix(RATE, "absent.wav"), "absent.wav: no such file"),
        (lambda: Mix(RATE, torch.zeros(RATE)), "digital silence"),
        (lambda: Mix(RATE, NOISY, (0, 5, 10)), "range"),
        (lambda: Mix(RATE, NOISY, float("nan")), "must lie between"),
        (lambda: Enhance(RATE)(NOISY), "expected a tensor"),
        (lambda: Enhance(RATE)(torch.from_numpy(NOISY) * torch.nan), "NaN"),
        (lambda: Enhance(RATE)(torch.from_numpy(NOISY)[None], torch.tensor([0.5])), "whole numbers"),
        (lambda: Enhance(RATE)(torch.from_numpy(NOISY)[None], torch.tensor([RATE + 1])), "from 0 to 8000"),
        (lambda: Enhance(RATE)(torch.from_numpy(NOISY)[None], torch.tensor([5, 5])), r"shape \(1,\)"),
    ],
)
def test_bad_settings_and_waveforms_are_refused(call, complaint):
    with pytest.raises(MmfError, match=complaint):
        call()


def test_without_pytorch_the_hook_works_and_the_modules_name_their_extra():
    program = """
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
from mmf.integrations.hook import Hook
print(Hook(len)([0.0] * 8000, 8000))
import mmf.integrations.pytorch
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "16000\n"
    assert "torch is not installed: run `pip install '.[train]'`" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_modules_compose_with_torchaudio(noises, dtype):
    transforms = pytest.importorskip("torchaudio.transforms")
    resample, mel = transforms.Resample(RATE, 16000), transforms.MelSpectrogram(16000, n_mels=40)
    mix = Mix(16000, noises, 0, noise_rate=RATE)
    speech = mmf.audio.open_audio(ROOT / "mmf/samples/quiet.wav").mono(RATE)
    batch = torch.tensor(speech, dtype=dtype).expand(3, 2, -1).contiguous()

    def features(*middle):
        torch.manual_seed(0)
        return torch.nn.Sequential(resample, *middle, mel).to(dtype)(batch).sqrt()

    clean, noisy = features(), features(mix)
    for module in (Enhance(16000), ForAsr(16000)):
        restored = features(mix, module)
        assert (restored.shape, restored.dtype) == (clean.shape, dtype)
        assert torch.dist(restored, clean) < 0.6 * torch.dist(noisy, clean)


def test_mix_scales_noise_as_torchaudio_does():
    """For steady signals inside the telephone band, Aurora's SNR is the plain ratio of energies."""
    functional = pytest.importorskip("torchaudio.functional")
    tone, hum = (torch.sin(2 * torch.pi * hertz * torch.arange(8 * RATE) / RATE) / 10 for hertz in (1600, 2000))
    expected = functional.add_noise(tone, hum, torch.tensor(6.0))
    torch.testing.assert_close(Mix(RATE, hum, 6)(tone), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("with_torchaudio", [False, True])
def test_the_documented_examples_run(integration_examples, with_torchaudio, capsys, monkeypatch):
    if with_torchaudio:
        pytest.importorskip("torchaudio")
    monkeypatch.chdir(ROOT)
    chosen = [
        each
        for each in integration_examples("Tensors", "PyTorch modules")
        if with_torchaudio or "from torchaudio" not in each
    ]
    exec("\n".join(chosen), {})
    printed = capsys.readouterr().out
    assert printed.startswith("torch.float16 ") and printed.count("torch.Size([2, 1, ") == 2 + with_torchaudio
