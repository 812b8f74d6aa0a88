from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import typer

from mmf.cli.options import DatabaseFolder, Jobs, Method

if TYPE_CHECKING:
    from mmf.recognition.results import Result

app = typer.Typer()

SAMPLES = Path(__file__).parents[2] / "samples"


@app.command()
def demo(method: Method = "best", db: DatabaseFolder = None, jobs: Jobs = None) -> None:
    """Recognise a few synthetic noisy recordings, and show what was chosen and why."""
    from mmf.formats.manifest import read_manifest
    from mmf.recognition.grammars import Grammar
    from mmf.recognition.recognizer import Recognizer

    recognizer = Recognizer.load(db, method)
    print(f"Synthetic voices in synthetic noise, recognised by the method `{method}`.")
    if method == "best" and recognizer.database.network:
        print("Its one network hears every noise; each set shown is the one that `--method paper` and `route` select.")
    for sample in read_manifest(SAMPLES / "manifest.csv"):
        result = recognizer.recognize(sample.path)
        print(f"\n{sample.id}\n  said:   {sample.text}\n  heard:  {result.text}\n  set:    {_explain(result)}")
    if method == "best" and recognizer.database.network:
        rules = SAMPLES / "commands/robot.gram"
        grammar = Grammar.load(rules)
        print("\nCommands need no recordings. This grammar is all that it takes:\n")
        print(indent(rules.read_text(encoding="utf-8"), "  "), end="")
        for sample in read_manifest(rules.with_name("manifest.csv")):
            result = recognizer.recognize(sample.path, grammar=grammar)
            meaning = "rejected" if result.rejected else f"{result.intent} {result.slots | result.values}"
            print(f"\n{sample.id}\n  said:   {sample.text}\n  heard:  {result.text}\n  means:  {meaning}")
    print("\nNext: mmf recognize YOUR.wav --words yes,no,stop")


def _explain(result: "Result") -> str:
    found = result.environment
    if found.snr_db is None:
        return "the multi-style set, since no speech was found"
    if result.model_set is None:
        return f"the multi-style set, at an SNR of about {found.snr_db:.0f} dB"
    likeness = "sounds like" if found.familiar else "is unfamiliar but nearest to"
    return f"{result.model_set}, since the noise {likeness} {found.noise}, at an SNR of about {found.snr_db:.0f} dB"
