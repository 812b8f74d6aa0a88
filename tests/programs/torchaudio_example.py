from torchaudio.transforms import MelSpectrogram, Resample

features = torch.nn.Sequential(Resample(rate, 16000), Enhance(16000), MelSpectrogram(16000, n_mels=40))
print(features(batch).shape)
