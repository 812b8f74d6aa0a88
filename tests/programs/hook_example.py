from transformers import pipeline
from mmf.integrations.hook import Hook

whisper = Hook(pipeline("automatic-speech-recognition", "openai/whisper-tiny"))
print(whisper("mmf/samples/rumble-5dB.wav", generate_kwargs={"language": "en"})["text"])  # 6274

import soundfile

samples, rate = soundfile.read("mmf/samples/rumble-5dB.wav")
wav2vec2 = Hook(pipeline("automatic-speech-recognition", "facebook/wav2vec2-base-960h"))
print(wav2vec2(samples, rate)["text"])

from mmf.integrations.hook import decide, for_asr

prepared = for_asr("mmf/samples/rumble-5dB.wav")  # at the input's rate, length, gain and layout
for start, environment, input_share in decide("mmf/samples/rumble-5dB.wav"):
    print(start, environment.noise, environment.snr_db, input_share)

stronger = Hook(wav2vec2.recognizer, rule=lambda environment: 0.05 if environment.snr_db < 12 else 1)
