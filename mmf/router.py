"""Sends audio to whichever of the user's own recognizers suits its noise and SNR."""

import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from mmf.audio import AudioInput, open_audio
from mmf.audio.mixing import check_snr
from mmf.database import Condition, nearest_condition
from mmf.errors import SettingError, check_choice
from mmf.frontend import Environment, FrontEnd
from mmf.units import Decibels, Hertz, Samples

Target: TypeAlias = Callable[[Samples, Hertz], Any]


class Lazy:
    """A target that `load()` makes when audio is first routed to it."""

    def __init__(self, load: Callable[[], Target]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._target: Target | None = None

    def __call__(self, audio: Samples, sample_rate: Hertz) -> Any:
        with self._lock:
            if self._target is None:
                self._target = self._load()
        return self._target(audio, sample_rate)


class Router:
    """`routes` maps a noise and an SNR to a callable. The noises must be ones that the front end knows."""

    def __init__(
        self, routes: Mapping[tuple[str, Decibels], Target], default: Target, front_end: FrontEnd | None = None
    ) -> None:
        self._front_end, self._default = front_end or FrontEnd.load(), default
        try:
            self._routes = {Condition(noise, float(snr_db)): target for (noise, snr_db), target in routes.items()}
        except (TypeError, ValueError) as error:
            raise SettingError('each route needs a noise and an SNR as its key, such as ("highway", 5)') from error
        if not all(map(callable, (default, *routes.values()))):
            raise SettingError("each route, and the default, must be a callable that takes audio and a sample rate")
        for condition in self._routes:
            check_choice("noise", condition.noise, self._front_end.database.classifier.noises)
            check_snr(condition.snr_db)

    def __call__(self, audio: AudioInput, sample_rate: Hertz | None = None) -> Any:
        """Return what the chosen `target(audio, sample_rate)` returns."""
        decision = self._front_end(audio, sample_rate)
        condition = choose_route(decision.environment, self._routes)
        target = self._routes[condition] if condition else self._default
        return target(decision.audio, open_audio(audio, sample_rate).sample_rate)


def decide_route(
    environment: Environment, conditions: Collection[Condition], *, any_noise: bool = False
) -> tuple[Environment, Condition | None]:
    """What to report, and the route. Speech that is cleaner than all of the conditions has no noise to name.

    With `any_noise`, as in the paper, an unfamiliar noise takes the nearest known one's route.
    """
    noise, snr_db = environment.noise, environment.snr_db
    is_modelled = any(condition.noise == noise for condition in conditions)
    if noise and snr_db is not None and is_modelled and not nearest_condition(conditions, noise, snr_db):
        environment = replace(environment, noise=None, familiar=False)
    return environment, choose_route(replace(environment, familiar=True) if any_noise else environment, conditions)


def choose_route(environment: Environment, conditions: Collection[Condition]) -> Condition | None:
    """Another recognizer's models are not adapted, so an unfamiliar noise is left to the default."""
    if not environment.familiar or environment.noise is None or environment.snr_db is None:
        return None
    return nearest_condition(conditions, environment.noise, environment.snr_db)
