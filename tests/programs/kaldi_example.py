import mmf
from mmf.router import Lazy


def load_loud_model():
    return lambda audio, rate: "the model for loud hiss"


front_end = mmf.FrontEnd.train({"hiss": "noises/hiss.wav", "rumble": ["noises/rumble.wav"]})
front_end.save("my-front-end")  # for FrontEnd.load and --db
router = mmf.Router({("hiss", 10): Lazy(load_loud_model)}, lambda audio, rate: "the general model", front_end)
print(router("clip.wav"))

from mmf.features.kaldi import kaldi_mfcc
from mmf.formats.archives import read_features, write_features

write_features("clip.ark", {"clip": kaldi_mfcc("clip.wav", use_energy=False)})  # and clip.scp
for key, matrix in read_features("clip.scp"):
    print(key, matrix.shape)
