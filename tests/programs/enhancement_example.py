import numpy as np
import soundfile

import mmf
from mmf.enhancement import Enhancer

samples, sample_rate = soundfile.read("call.wav")
enhanced = mmf.enhance(samples, sample_rate)  # or a path, or a tensor; in the input's layout

stream = Enhancer(sample_rate, channels=1)
pieces = [stream.process(chunk) for chunk in np.array_split(samples, 50)] + [stream.flush()]
print(np.allclose(np.concatenate(pieces), enhanced, atol=1e-4))
