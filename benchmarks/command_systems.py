"""One system's whole process, for `commands.py`. It prints a line of JSON for each WAV file of a folder.

python benchmarks/command_systems.py mmf|mmf-forced|pocketsphinx GRAMMAR FOLDER [DATABASE]

Each system imports only what it needs, because the process is timed.
"""

import json
import sys
import wave
from collections.abc import Callable
from pathlib import Path

RATE = 16_000


def ours(grammar_path: Path, database: str | None, **options: float) -> Callable[[bytes], dict]:
    import numpy as np

    import mmf

    recognizer, grammar = mmf.Recognizer.load(database), mmf.Grammar.load(grammar_path, **options)

    def recognize(audio: bytes) -> dict:
        result = recognizer.recognize(np.frombuffer(audio, np.int16), RATE, grammar=grammar, describe=False)
        return {"text": result.text, "rejected": result.rejected, "intent": result.intent, "slots": result.slots}

    return recognize


def pocketsphinx(grammar_path: Path) -> Callable[[bytes], dict]:
    """Its own US English model, with the pronunciations that its dictionary lacks from a file beside the grammar."""
    from pocketsphinx import Decoder

    # On development data its lattice pass, which is on by default, makes it slower and loses results.
    decoder = Decoder(lm=None, samprate=RATE, loglevel="FATAL", bestpath=False)
    for word, phones in json.loads(grammar_path.with_suffix(".json").read_text()).items():
        if decoder.lookup_word(word) is None:
            decoder.add_word(word, phones, False)
    decoder.add_jsgf_file("grammar", str(grammar_path))
    decoder.activate_search("grammar")

    def recognize(audio: bytes) -> dict:
        decoder.start_utt()
        decoder.process_raw(audio, full_utt=True)
        decoder.end_utt()
        text = best.hypstr if (best := decoder.hyp()) else ""
        return {"text": text, "rejected": not text}

    return recognize


def main(system: str, grammar: str, folder: str, database: str | None = None) -> None:
    if system == "pocketsphinx":
        recognize = pocketsphinx(Path(grammar))
    else:
        recognize = ours(Path(grammar), database, **({"threshold": 0} if system == "mmf-forced" else {}))
    for path in sorted(Path(folder).glob("*.wav")):
        with wave.open(str(path)) as file:
            print(json.dumps(recognize(file.readframes(file.getnframes()))))


if __name__ == "__main__":
    main(*sys.argv[1:])
