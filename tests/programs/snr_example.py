import mmf
from mmf.snr import estimate_snr_windows

estimate = mmf.estimate_snr("talk.wav")  # or (samples, sample_rate)
print(estimate.snr_db, estimate.global_snr_db, estimate.uncertainty_db)

for start, end, estimate in estimate_snr_windows("meeting.flac", window=10):
    print(start, end, estimate.snr_db)
