"""Cuts the wanted words out of sentences that hold others too, by forced alignment."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from mmf.hmm import transcript_network, viterbi
from mmf.runtime.seeds import seeded
from mmf.training.model_sets import TrainingSet, train_from_flat_start
from mmf.training.settings import Listening, Schedule
from mmf.training.speech import Example, hear
from mmf.training.vocabulary import choose_topology
from mmf.units import Seconds

_SCHEDULE = Schedule(passes=(5, 4, 3), word_gaussians=(1, 1, 2), silence_gaussians=(1, 3, 6), prior_frames=30)
_MOST_MARGIN_FRAMES = 8  # of the pause beside a run


def find_runs(
    examples: Sequence[Example], wanted: Collection[str]
) -> Iterator[tuple[Example, tuple[str, ...], Seconds, Seconds]]:
    """Yield each run of wanted words with its start and end, using models trained on these sentences alone."""
    listening = Listening()
    heard = list(hear(examples, None, 0, listening, seeded(0)))
    topology = choose_topology(examples, None, listening.features)
    model = train_from_flat_start(TrainingSet(topology, heard), _SCHEDULE)
    hop = listening.features.hop_seconds
    for example, observation in heard:
        network = transcript_network(topology, example.words)
        scores = model.densities.log_likelihoods(observation.features)
        path = viterbi(network, network.weights(model.transitions), scores)
        spans = path.words if path else []
        for keep, group in groupby(range(len(spans)), key=lambda position: spans[position][0] in wanted):
            if not keep:
                continue
            run = list(group)
            earliest = spans[run[0] - 1][2] if run[0] else 0
            latest = spans[run[-1] + 1][1] if run[-1] + 1 < len(spans) else len(scores)
            first = max(spans[run[0]][1] - _MOST_MARGIN_FRAMES, earliest)
            last = min(spans[run[-1]][2] + _MOST_MARGIN_FRAMES, latest) - 1
            words = tuple(spans[position][0] for position in run)
            yield example, words, hop * (observation.frames[first] + 1), hop * (observation.frames[last] + 2)
