"""Tables 1 and 2, Fig. 5 and the noise-by-SNR tables, with the paper's figures beside ours."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

from mmf.experiments.digits.evaluation import Outcome, span
from mmf.experiments.figures import draw_bars, draw_lines
from mmf.experiments.multiple_model import published
from mmf.experiments.multiple_model.settings import MultipleModelRecipe
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner
from mmf.formats.tables import Row
from mmf.scoring import compare
from mmf.scoring.aurora import AVERAGED_SNRS_DB
from mmf.units import Decibels


def report_methods(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    systems = {name: recipe.system(name) for name in recipe.methods}
    outcomes = recipe.evaluate(runner, systems, [*recipe.conditions(), *recipe.conditions([None], "A")])
    rows = [
        {"method": name, **outcome.summary(outcomes.get("mtr")), "penalty": systems[name].penalties[outcome.choice]}
        for name, outcome in outcomes.items()
    ]
    report.table("table2", "Table 2: WER (%) from 20 to 0 dB, and the difference from mtr", rows)
    columns = ("A", "B", "C", "average", "fewer errors, %")
    theirs = [{"method": name, **dict(zip(columns, row, strict=True))} for name, row in published.TABLE_2.items()]
    if claims := [_claim(outcomes, *claim) for claim in published.CLAIMS if outcomes.keys() >= set(claim[1:3])]:
        report.table("table2-published", "The paper's Table 2, on Aurora-2", theirs)
        report.table("claims", "Where we agree with the paper", claims)
    report.table("clean", "Clean speech", [_clean_row(name, outcomes) for name in outcomes])


def report_by_snr(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    systems, snrs = {name: recipe.system(name) for name in recipe.by_snr}, [None, *AVERAGED_SNRS_DB, -5]
    outcomes = recipe.evaluate(runner, systems, recipe.conditions(snrs))
    tables = {name: _by_snr(outcome) for name, outcome in outcomes.items()}
    for name, rows in tables.items():
        report.table(f"by-snr-{name}", f"WER (%) by noise and SNR: {name}", rows, decimals=1)
    if len(tables) > 1:
        series = {name: [each.wer_and_interval(snr_db=snr) for snr in snrs] for name, each in outcomes.items()}
        with report.figure("by-snr", "WER by SNR, over all the noises, with 95% intervals", height=3.6) as figure:
            draw_lines(figure.subplots(), list(map(_snr_label, snrs)), series, ylabel="WER (%)")


def report_confusion(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    literal = replace(recipe.training, classifier=replace(recipe.training.classifier, spread=False))
    systems = {"ours": recipe.system("mtr"), "first frames": replace(recipe, training=literal).system("mtr")}
    outcomes = recipe.evaluate(runner, systems, recipe.conditions(sets="A"))
    shares = {name: _guessed_shares(outcome, recipe.known_noises) for name, outcome in outcomes.items()}
    rows = [{"test noise": noise, **row} for noise, row in shares["ours"].items()]
    report.table("table1", "Table 1: what the classifier calls each Set A noise (%)", rows)
    ours, first = (fmean(row[noise] for noise, row in each.items()) for each in shares.values())
    theirs = published.TABLE_1_CORRECT
    listed = ", ".join(f"{noise} {share:.2f}" for noise, share in theirs.items())
    report.text(
        f"It is right in {ours:.2f}% of utterances, or {first:.2f}% from the first non-speech frames alone. "
        f"The paper's, from the first frames, is right in {fmean(theirs.values()):.2f}% ({listed})."
    )


def report_oracles(recipe: MultipleModelRecipe, runner: Runner, report: Report) -> None:
    select = recipe.system("select")
    systems = {
        "mtr": recipe.system("mtr"),
        "true noise and SNR": replace(select, told=("noise", "snr_db")),
        "true noise": replace(select, told=("noise",)),
        "both estimated": select,
    }
    outcomes, noises = recipe.evaluate(runner, systems, recipe.conditions(sets="A")), recipe.known_noises
    rates = {name: [each.wer_and_interval(noise=noise) for noise in noises] for name, each in outcomes.items()}
    with report.figure("fig5", "Fig. 5: selection with true and estimated conditions, with 95% intervals") as figure:
        draw_bars(figure.subplots(), noises, rates, ylabel="WER (%) on Set A")
    rows = [
        {
            "system": name,
            **{noise: wer for noise, (wer, *_) in zip(noises, row, strict=True)},
            **outcomes[name].averages,
        }
        for name, row in rates.items()
    ]
    report.table("fig5", "Fig. 5 in figures", rows)
    report.text("In the paper the three kinds of selection differ little, and all beat MTR in every noise.")


def _guessed_shares(outcome: Outcome, noises: tuple[str, ...]) -> dict[str, dict[str, float]]:
    guesses: dict[str, Counter] = {noise: Counter() for noise in noises}
    for condition, decoded in outcome.decoded.items():
        guesses[condition.noise].update(row.noise for row in decoded)
    return {noise: {name: 100 * counts[name] / counts.total() for name in noises} for noise, counts in guesses.items()}


def _claim(outcomes: Mapping[str, Outcome], claim: str, better: str, worse: str, sets: str) -> Row:
    scores = [outcomes[name].pooled(lambda each: each.averaged and each.test_set in sets) for name in (better, worse)]
    paired = compare(scores[0], scores[1], outcomes[better].speakers)
    low, high = paired.difference_interval
    column = "ABC".index(sets) if len(sets) == 1 else 3
    return {
        "the paper finds": claim,
        "its difference": published.TABLE_2[better][column] - published.TABLE_2[worse][column],
        "ours": paired.difference,
        "95% interval": span(paired.difference_interval),
        "verdict": "agrees" if high < 0 else "disagrees" if low > 0 else "no clear difference",
    }


def _clean_row(name: str, outcomes: Mapping[str, Outcome]) -> Row:
    clean = {each: outcome.pooled(lambda condition: condition.snr_db is None) for each, outcome in outcomes.items()}
    differences = {
        f"difference from {baseline}": span(
            compare(clean[name], clean[baseline], outcomes[name].speakers).difference_interval
        )
        for baseline in ("mtr", "clean-trained")
        if baseline in clean and baseline != name
    }
    return {"method": name, "WER": clean[name].wer, **differences}


def _by_snr(outcome: Outcome) -> list[Row]:
    rows: dict[tuple[str, str], dict] = {}
    for (test_set, noise, snr_db), scored in outcome.scores.items():
        row = rows.setdefault((test_set, noise), {"set": test_set, "noise": noise})
        row[_snr_label(snr_db)] = scored.wer
    return [{**row, "20 to 0 dB": fmean(row[f"{snr} dB"] for snr in AVERAGED_SNRS_DB)} for row in rows.values()]


def _snr_label(snr_db: Decibels | None) -> str:
    return "clean" if snr_db is None else f"{snr_db:g} dB".replace("-", "−")
