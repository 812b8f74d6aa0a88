from pathlib import Path
from typing import TYPE_CHECKING

import typer

from mmf.cli.options import DatabaseFolder, Jobs, Method

if TYPE_CHECKING:
    from mmf.recognition.recognizer import Result

app = typer.Typer()

SAMPLES = Path(__file__).parents[2] / "samples"


@app.command()
def demo(method: Method = "best", db: DatabaseFolder = None, jobs: Jobs = None) -> None:
    """Recognise a few synthetic noisy recordings, and show what was chosen and why."""
    from mmf.formats.manifest import read_manifest
    from mmf.recognition.recognizer import Recognizer

    recognizer = Recognizer.load(db, method)
    print(f"Synthetic voices in synthetic noise, recognised by the method `{method}`.")
    for sample in read_manifest(SAMPLES / "manifest.csv"):
        result = recognizer.recognize(sample.path)
        print(f"\n{sample.id}\n  said:   {sample.text}\n  heard:  {result.text}\n  chose:  {_explain(result)}")
    print("\nNext: mmf recognize YOUR.wav")


def _explain(result: "Result") -> str:
    found = result.environment
    if found.snr_db is None:
        return "the multi-style set, since no speech was found"
    if result.model_set is None:
        return f"the multi-style set, at an SNR of about {found.snr_db:.0f} dB"
    likeness = "sounds like" if found.familiar else "is unfamiliar but nearest to"
    return f"{result.model_set}, since the noise {likeness} {found.noise}, at an SNR of about {found.snr_db:.0f} dB"
