"""Stages that train and decode whole-word GMM-HMMs with Kaldi's programs. A word is one of Kaldi's phones."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import PositiveFloat, PositiveInt

from mmf.experiments.kaldi_routing.programs import call
from mmf.formats.kaldi import read_table, write_table
from mmf.integrations.kaldi import MULTI_STYLE

_SILENCE, _SILENCE_STATES = 1, 3  # its phone; words count from 2
_PAUSE_COST = 0.7
_ACOUSTIC_SCALE = 0.05
_SELF_LOOPS = "--self-loop-scale=0.1"
_DIMENSION = 39
_PASSES_AN_ALIGNMENT = 4  # once the flat start has settled

Kaldi = Callable[..., str]


@dataclass(frozen=True)
class ModelSettings:
    states: PositiveInt = 16  # a word
    gaussians: PositiveInt = 546  # in all: the size of the Aurora-2 reference recognizer
    flat_start_passes: PositiveInt = 24  # on one copy of each utterance
    passes: PositiveInt = 8  # after that, on every copy
    cmvn: bool = False  # normalise each utterance's mean and variance
    beam: PositiveFloat = 7


def kaldi_multi_style(out: Path, data: Path, settings: ModelSettings) -> None:
    texts = read_table(data / f"{MULTI_STYLE}.text")
    words = sorted({word for text in texts.values() for word in text.split()})
    write_table(out / "words.txt", {word: str(phone) for phone, word in enumerate(words, _SILENCE + 1)})
    with _workshop(out) as (folder, kaldi):
        _add_deltas(kaldi, data / f"{MULTI_STYLE}.ark", settings)
        (folder / "topology").write_text(_topology(len(words), settings.states))
        kaldi("gmm-init-mono", "--train-feats=ark:features", "topology", _DIMENSION, "model", out / "tree")
        _compile_transcripts(folder, kaldi, out, _one_copy_each(texts))
        kaldi("align-equal-compiled", "ark:graphs", "ark,s,cs:features", "ark:alignments")
        states, passes = len(words) * settings.states + _SILENCE_STATES, settings.flat_start_passes
        for done in range(passes):
            if done and (done < passes / 2 or done % 2 == 0):
                _align(kaldi)
            growth = min(max(2 * done / passes - 0.5, 0), 1)  # through the middle half of the passes
            _estimate(kaldi, round(states + growth * max(settings.gaussians - states, 0)))
        _refine(folder, kaldi, out, texts, settings)
        shutil.move(folder / "model", out / "final.mdl")


def kaldi_selected(out: Path, data: Path, name: str, multi_style: Path, settings: ModelSettings) -> None:
    with _workshop(out) as (folder, kaldi):
        _add_deltas(kaldi, data / f"{name}.ark", settings)
        shutil.copy(multi_style / "final.mdl", folder / "model")
        _refine(folder, kaldi, multi_style, read_table(data / f"{name}.text"), settings)
        shutil.move(folder / "model", out / "final.mdl")
    for shared in ("words.txt", "tree"):
        shutil.copy(multi_style / shared, out)


def kaldi_decode(out: Path, data: Path, models: Mapping[str, Path], penalty: float, settings: ModelSettings) -> None:
    """Decode each named directory that holds anything with its model, into `text`. `penalty` is in nats a word."""
    hypotheses: dict[str, str] = {}
    for name, model in models.items():
        if not (data / f"{name}.ark").exists():
            continue
        words, final = {phone: word for word, phone in read_table(model / "words.txt").items()}, model / "final.mdl"
        with _workshop(out) as (folder, kaldi):
            _add_deltas(kaldi, data / f"{name}.ark", settings)
            _compile_word_loop(folder, kaldi, list(words), penalty * _ACOUSTIC_SCALE)
            kaldi("fstcomposecontext", "--context-size=1", "--central-position=0", "labels", "L", "unsorted")
            kaldi("fstarcsort", "unsorted", "CL")
            kaldi("make-h-transducer", "labels", model / "tree", final, "H")
            kaldi("fsttablecompose", "H", "CL", "HCL")
            kaldi("add-self-loops", _SELF_LOOPS, final, "HCL", "graph")
            search = (f"--beam={settings.beam}", f"--acoustic-scale={_ACOUSTIC_SCALE}")
            kaldi("gmm-decode-faster", *search, final, "graph", "ark:features", "ark,t:words")
            found = read_table(folder / "words")
        hypotheses |= {key: " ".join(words[phone] for phone in phones.split()) for key, phones in found.items()}
    write_table(out / "text", hypotheses)


@contextmanager
def _workshop(out: Path) -> Iterator[tuple[Path, Kaldi]]:
    """A scratch folder, and a way to run programs in it."""
    with TemporaryDirectory(dir=out) as name:
        yield Path(name), partial(call, folder=Path(name))


def _add_deltas(kaldi: Kaldi, cepstra: Path, settings: ModelSettings) -> None:
    kaldi("add-deltas", f"ark:{cepstra}", "ark:raw" if settings.cmvn else "ark:features")
    if settings.cmvn:
        kaldi("compute-cmvn-stats", "ark:raw", "ark:moments")
        kaldi("apply-cmvn", "--norm-vars", "ark,s,cs:moments", "ark:raw", "ark:features")


def _one_copy_each(texts: Mapping[str, str]) -> dict[str, str]:
    """The levels take turns. `mmf mix` names a copy LEVEL-ID."""
    copies: dict[str, list[str]] = {}
    for key in texts:
        copies.setdefault(key.rsplit("-", 1)[1], []).append(key)
    return {key: texts[key] for key in (keys[turn % len(keys)] for turn, keys in enumerate(copies.values()))}


def _topology(words: int, states: int) -> str:
    lines = ["<Topology>"]
    for phones, count in (([_SILENCE], _SILENCE_STATES), (range(_SILENCE + 1, _SILENCE + 1 + words), states)):
        lines.append(f"<TopologyEntry> <ForPhones> {' '.join(map(str, phones))} </ForPhones>")
        for state in range(count):
            arcs = f"<Transition> {state} 0.5 <Transition> {state + 1} 0.5"
            lines.append(f"<State> {state} <PdfClass> {state} {arcs} </State>")
        lines.append(f"<State> {count} </State> </TopologyEntry>")
    return "\n".join([*lines, "</Topology>\n"])


def _compile_word_loop(folder: Path, kaldi: Kaldi, phones: Sequence[str], word_cost: float) -> None:
    """Silence, any words with optional pauses, and silence again: the grammar of Aurora-2."""
    arcs = [f"0 1 {_SILENCE} 0", f"2 1 0 0 {_PAUSE_COST}", f"2 1 {_SILENCE} 0 {_PAUSE_COST}", f"2 3 {_SILENCE} 0"]
    arcs += [f"1 2 {phone} {phone} {word_cost}" for phone in phones]
    (folder / "arcs").write_text("\n".join([*arcs, "3\n"]))
    kaldi("fstcompile", "arcs", "unsorted")
    kaldi("fstarcsort", "--sort_type=olabel", "unsorted", "L")


def _compile_transcripts(folder: Path, kaldi: Kaldi, model: Path, texts: Mapping[str, str]) -> None:
    phones = read_table(model / "words.txt")
    _compile_word_loop(folder, kaldi, list(phones.values()), 0)
    write_table(folder / "text", {key: " ".join(phones[word] for word in text.split()) for key, text in texts.items()})
    kaldi("compile-train-graphs", model / "tree", "model", "L", "ark:text", "ark:graphs")


def _refine(folder: Path, kaldi: Kaldi, model: Path, texts: Mapping[str, str], settings: ModelSettings) -> None:
    _compile_transcripts(folder, kaldi, model, texts)
    for done in range(settings.passes):
        if done % _PASSES_AN_ALIGNMENT == 0:
            _align(kaldi)
        _estimate(kaldi, settings.gaussians)


def _align(kaldi: Kaldi) -> None:
    search = ("--acoustic-scale=0.1", _SELF_LOOPS, "--beam=15", "--retry-beam=80")
    kaldi("gmm-align-compiled", *search, "model", "ark:graphs", "ark,s,cs:features", "ark:alignments")


def _estimate(kaldi: Kaldi, gaussians: int) -> None:
    kaldi("gmm-acc-stats-ali", "model", "ark:features", "ark,s,cs:alignments", "statistics")
    kaldi("gmm-est", f"--mix-up={gaussians}", "model", "statistics", "model")
