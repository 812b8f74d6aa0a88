from importlib.resources import files

import soundfile

import mmf

path = files("mmf") / "samples/babble-10dB.wav"
samples, sample_rate = soundfile.read(path)

recognizer = mmf.Recognizer.load()  # or load("my-db", method="paper")
result = recognizer.recognize(samples, sample_rate)  # or recognize(path)
print(result.text, result.environment.snr_db, result.model_set)
for word in result.words:
    print(word.text, word.start, word.end, word.confidence)

decision = mmf.FrontEnd.load()(samples, sample_rate)
decision.environment  # noise, familiar, snr_db, global_snr_db, speech_fraction, uncertainty_db
decision.model_set  # Condition(noise, snr_db), or None for the multi-style set
decision.audio  # float32, at the input's rate, length and gain

from mmf.router import Lazy

router = mmf.Router(
    {
        ("crowd", 5): lambda audio, rate: "the model for a loud crowd",
        ("crowd", 20): Lazy(lambda: mmf.Recognizer.load().recognize),  # loaded on first use
    },
    default=lambda audio, rate: "the general model",
)
print(router(samples, sample_rate))

import numpy as np

hiss = np.random.default_rng(0).standard_normal(5 * sample_rate)
noisy = mmf.mix(samples, hiss, 15, sample_rate, channel="g712", seed=1)
print(mmf.score("seven three eight five one", recognizer.recognize(noisy, sample_rate).text).wer)

from mmf.adaptation import Jacobian, interpolate
from mmf.audio import open_audio
from mmf.hmm import viterbi, word_loop
from mmf.observation import observe

database = mmf.Database.load()
heard = observe(open_audio(path).mono(8000), database.features)  # features, speech and noise frames, SNR

noise = database.classifier.classify(heard.bands, heard.activity.noise).noise
selected = database.sets[database.select(noise, heard.activity.snr_db)]

jacobian = Jacobian(selected.model.densities, selected.noise_cepstrum, database.features)
adapted = jacobian.adapt(heard.noise_cepstrum, zero_level=True)  # False gives plain JAC
log_likelihoods = interpolate(
    adapted.log_likelihoods(heard.features),
    database.multi_style.densities.log_likelihoods(heard.features),
    weight=0.4,
)

network = word_loop(database.multi_style.topology)
best_path = viterbi(network, network.weights(selected.model.transitions, insertion_penalty=30), log_likelihoods)
print([word for word, first_frame, end_frame in best_path.words])

from mmf.hmm.conversion import from_hmmlearn, to_hmmlearn

seven = to_hmmlearn(database.multi_style, "seven")  # a GMMHMM
model_set = from_hmmlearn(database.multi_style, "seven", seven)
