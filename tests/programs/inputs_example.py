import numpy as np
import soundfile

import mmf

samples, rate = soundfile.read("mmf/samples/quiet.wav", dtype="int16")
print(mmf.Recognizer.load().recognize(np.stack([samples, -samples]), rate).text)  # four one five two
