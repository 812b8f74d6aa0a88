from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import typer

from mmf.cli.options import DatabaseFolder, Jobs, Method

if TYPE_CHECKING:
    from mmf.recognition.recognizer import Recognizer
    from mmf.recognition.results import Result

app = typer.Typer()

SAMPLES = Path(__file__).parents[2] / "samples"


@app.command()
def demo(method: Method = "best", db: DatabaseFolder = None, jobs: Jobs = None) -> None:
    """Recognise a few synthetic recordings: digits in noise, and commands from a typed grammar."""
    from mmf.formats.manifest import read_manifest
    from mmf.recognition.recognizer import Recognizer
    from mmf.runtime.compiled import start_without_blas

    start_without_blas()
    recognizer = Recognizer.load(db, method)
    compared = {name: Recognizer(recognizer.database, name) for name in ("mtr", "paper")}
    print(f"Synthetic voices in synthetic noise, as heard by the method `{method}`.")
    print("Below it, `mtr` has one set of Gaussians for all noise, and `paper` selects a set and adapts it.")
    for sample in read_manifest(SAMPLES / "manifest.csv"):
        heard = recognizer.recognize(sample.path, describe=False)
        mtr, paper = (each.recognize(sample.path) for each in compared.values())
        _show(sample.id, said=sample.text, heard=heard.text, mtr=mtr.text, paper=paper.text)
        print(f"          with {_explain(paper)}")
    if method == "best" and recognizer.database.network:
        _commands(recognizer)
        print("\nNext: mmf recognize YOUR.wav --words yes,no,stop")
    else:
        print("\nNext: mmf recognize YOUR.wav")


def _commands(recognizer: "Recognizer") -> None:
    from mmf.formats.manifest import read_manifest
    from mmf.recognition.grammars import Grammar

    rules = SAMPLES / "commands/robot.gram"
    grammar = Grammar.load(rules)
    print("\nCommands need no recordings. This grammar is all that it takes:\n")
    print(indent(rules.read_text(encoding="utf-8"), "    "), end="")
    for sample in read_manifest(rules.with_name("manifest.csv")):
        result = recognizer.recognize(sample.path, grammar=grammar, describe=False)
        slots = ", ".join(f"{name}={value}" for name, value in (result.slots | result.values).items())
        meaning = "nothing in the grammar: rejected" if result.rejected else f"{result.intent}({slots})"
        _show(sample.id, said=sample.text, heard=result.text, means=meaning)


def _show(title: str, **lines: str | None) -> None:
    print(f"\n{title}")
    for label, text in lines.items():
        print(f"  {label + ':':8}{text}".rstrip())


def _explain(result: "Result") -> str:
    found = result.environment
    if found.snr_db is None:
        return "the multi-style set, since no speech was found"
    if result.model_set is None:
        return f"the multi-style set, at an SNR of about {found.snr_db:.0f} dB"
    likeness = "sounds like" if found.familiar else "is unfamiliar but nearest to"
    return f"{result.model_set}, since the noise {likeness} {found.noise}, at an SNR of about {found.snr_db:.0f} dB"
