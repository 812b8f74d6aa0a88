import soundfile
import torch

import mmf

samples, rate = soundfile.read("mmf/samples/quiet.wav", dtype="float32")
waveform = torch.from_numpy(samples)[None]  # as torchaudio.load gives it
print(mmf.enhance(waveform.half(), rate).dtype, mmf.estimate_snr(waveform, rate).snr_db)

from torch.utils.data import DataLoader

from mmf.integrations.pytorch import Enhance, ForAsr, Mix

torch.manual_seed(0)
augment = torch.nn.Sequential(Mix(rate, torch.randn(5 * rate), snr_db=(0, 15)), ForAsr(rate))


def collate(waveforms):
    return augment(torch.stack(waveforms))


for batch in DataLoader([waveform] * 4, batch_size=2, num_workers=2, collate_fn=collate):
    print(batch.shape)
