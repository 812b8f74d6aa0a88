import soundfile

import mmf

listener = mmf.Recognizer.load().listen(8000)  # also channels=, pause= and grammar=
for result in listener.follow(soundfile.blocks("mmf/samples/babble-10dB.wav", 160)):
    print("final" if result.final else "partial", result.text, result.model_set)
