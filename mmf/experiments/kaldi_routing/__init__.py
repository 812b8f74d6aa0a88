"""Kaldi with a model for each noise and SNR, chosen by `mmf route`, beside Kaldi with one multi-style model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product, starmap
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

from pydantic import Field, PositiveInt

from mmf.database import DEFAULT_SNRS_DB, Condition
from mmf.experiments.digits.benchmarks import OpenBenchmark
from mmf.experiments.digits.evaluation import Decoded, Outcome, span
from mmf.experiments.digits.plan import DigitRecipe
from mmf.experiments.kaldi_routing import data, models
from mmf.experiments.kaldi_routing.programs import check_installed
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner, Stage
from mmf.formats.kaldi import read_table
from mmf.formats.tables import Row
from mmf.integrations.kaldi import MULTI_STYLE, model_name
from mmf.scoring import AuroraCondition, Score, compare
from mmf.units import Decibels

_Setting = TypeVar("_Setting")


@dataclass(frozen=True)
class KaldiRecipe:
    open_benchmark: OpenBenchmark = field(default_factory=OpenBenchmark)  # split = "development" stops after tuning
    model: models.ModelSettings = field(default_factory=models.ModelSettings)
    snrs_db: Annotated[tuple[Decibels, ...], Field(min_length=1)] = DEFAULT_SNRS_DB
    development_draws: PositiveInt = 1
    # The rest are tried on the development split. The passes turn the multi-style model into a selected one.
    penalties: Annotated[tuple[float, ...], Field(min_length=1)] = (-40, -20, 0, 20)
    selected_passes: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (4,)


class _Routing(NamedTuple):
    passes: int
    penalty: float


def run(recipe: KaldiRecipe, runner: Runner, report: Report) -> None:
    check_installed()
    development = replace(recipe.open_benchmark, split="development", draws=recipe.development_draws)
    trial = _Trial(recipe, development, runner)
    baselines = {each: trial.outcome(each) for each in recipe.penalties}
    default = _best(baselines)
    choices = starmap(_Routing, product(recipe.selected_passes, recipe.penalties))
    routed = {each: trial.outcome(default, each) for each in choices}
    chosen = _best(routed)
    rows: list[Row] = [
        *(
            {"system": "multi-style", "passes": None, "penalty": key, **each.averages}
            for key, each in baselines.items()
        ),
        *({"system": "routed", **key._asdict(), **each.averages} for key, each in routed.items()),
    ]
    report.table("development", "WER % on the development split", rows)
    report.text(
        f"The multi-style model takes the insertion penalty {default:g}. "
        f"The selected models take {chosen.penalty:g}, after {chosen.passes} pass(es)."
    )
    trial = _Trial(recipe, recipe.open_benchmark, runner) if recipe.open_benchmark.split == "test" else trial
    rows = _comparison(trial.outcome(default), trial.outcome(default, chosen), trial.routed_shares())
    report.table("routing", f"WER % on the {recipe.open_benchmark.split} split, from 20 to 0 dB", rows)


class _Trial:
    """The models and the routed test sets of one split."""

    def __init__(self, recipe: KaldiRecipe, benchmark: OpenBenchmark, runner: Runner) -> None:
        self._runner, self._settings, known = runner, recipe.model, benchmark.noise_names()["A"]
        noises = Stage(data.noise_folder, noises=DigitRecipe(benchmark).training_noises())
        mixing = {"noises": noises, "snrs_db": recipe.snrs_db}
        self._training = Stage(data.kaldi_training_data, speech=benchmark.training_speech(), **mixing)
        self._multi_style = Stage(models.kaldi_multi_style, data=self._training, settings=recipe.model)
        self._names = [model_name(Condition(noise, snr_db)) for noise in known for snr_db in recipe.snrs_db]
        self._conditions = {name: DigitRecipe(benchmark).conditions(sets=name) for name in "ABC"}
        front_end = Stage(data.noise_front_end, **mixing)
        self._sets = {
            name: Stage(data.kaldi_test_data, conditions=list(map(benchmark.test_audio, each)), front_end=front_end)
            for name, each in self._conditions.items()
        }

    def outcome(self, default_penalty: float, routing: _Routing | None = None) -> Outcome:
        """The multi-style model decodes everything; with `routing`, only what is not routed elsewhere."""
        stages = self._decoding(dict.fromkeys([MULTI_STYLE, *self._names], self._multi_style), default_penalty)
        if routing:
            briefly = replace(self._settings, passes=routing.passes)
            start = {"data": self._training, "multi_style": self._multi_style, "settings": briefly}
            selected = {name: Stage(models.kaldi_selected, name=name, **start) for name in self._names}
            stages += self._decoding(selected, routing.penalty)
        folders = self._runner.run(stages)
        decoded: dict[AuroraCondition, list[Decoded]] = {}
        for position, (name, test) in enumerate(self._test_folders().items()):
            hypotheses = _merged([folder / "text" for folder in folders[position :: len(self._sets)]])
            references, speakers = _merged(list(test.glob("*.text"))), read_table(test / "utt2spk")
            decoded |= {condition: [] for condition in self._conditions[name]}
            for key, speaker in speakers.items():
                row = Decoded(key, speaker, references[key], None, [hypotheses.get(key, "")])
                decoded[self._conditions[name][int(key.split("/")[0])]].append(row)
        return Outcome(decoded)

    def routed_shares(self) -> dict[str, float]:
        """The percentage of each set's utterances that go to a selected model."""
        chosen = {name: read_table(folder / "utt2model").values() for name, folder in self._test_folders().items()}
        return {name: 100 * sum(each != MULTI_STYLE for each in names) / len(names) for name, names in chosen.items()}

    def _test_folders(self) -> dict[str, Path]:
        return dict(zip(self._sets, self._runner.run(self._sets.values()), strict=True))

    def _decoding(self, chosen: dict[str, Stage], penalty: float) -> list[Stage]:
        arguments = {"models": chosen, "penalty": penalty, "settings": self._settings}
        return [Stage(models.kaldi_decode, data=test, **arguments) for test in self._sets.values()]


def _merged(tables: Sequence[Path]) -> dict[str, str]:
    """Later tables win."""
    return {key: value for path in tables for key, value in read_table(path).items()}


def _best(outcomes: Mapping[_Setting, Outcome]) -> _Setting:
    return min(outcomes, key=lambda setting: outcomes[setting].pooled().errors)


def _pooled(outcome: Outcome, sets: str) -> Score:
    return outcome.pooled(lambda condition: condition.test_set in sets)


def _comparison(baseline: Outcome, routed: Outcome, shares: Mapping[str, float]) -> list[Row]:
    rows: list[Row] = []
    for name, sets in {"A": "A", "B": "B", "C": "C", "average": "ABC"}.items():
        theirs, ours = _pooled(baseline, sets), _pooled(routed, sets)
        paired = compare(ours, theirs, routed.speakers)
        rows.append(
            {
                "set": name,
                "multi-style": theirs.wer,
                "routed": ours.wer,
                "fewer errors, %": paired.error_reduction,
                "paired difference, 95%": span(paired.difference_interval),
                "sent to a selected model, %": shares.get(name),
            }
        )
    return rows
