import mmf

result = mmf.Recognizer.load().recognize("mmf/samples/babble-10dB.wav")  # or (samples, sample_rate)
print(result.text, result.environment.snr_db)
