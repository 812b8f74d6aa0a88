"""A folder of audio made from a data set: `DIR/id.wav`, with the transcripts carried along."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from mmf.errors import DataError
from mmf.formats.inputs import FOLDER_MANIFEST, is_kaldi
from mmf.formats.kaldi import write_directory
from mmf.formats.manifest import write_manifest
from mmf.formats.utterance import Utterance


def output_path(folder: Path, utterance: Utterance) -> Path:
    relative = PurePosixPath(f"{utterance.id}.wav")
    if relative.is_absolute() or ".." in relative.parts or "\\" in utterance.id or "\0" in utterance.id:
        raise DataError(f"{utterance.path}: its id {utterance.id!r} would lead out of {folder}: give it another")
    return folder / relative


def check_output_folder(folder: Path, inputs: Iterable[Path], utterances: Sequence[Utterance]) -> None:
    """Refuse, before any work, a folder where writing would replace an input. `inputs` are as named."""
    if folder.is_file():
        raise DataError(f"{folder}: is a file, and the output needs a folder")
    sources = {path.resolve() for path in inputs}
    sources |= {Path(each.path).resolve() for each in utterances if not each.piped}
    targets = [folder / f"{each.id}.wav" for each in utterances if "\0" not in each.id]
    tables = [folder / FOLDER_MANIFEST, *([folder, folder / "wav.scp"] if is_kaldi(folder) else [])]
    for target in [*targets, *tables]:
        if target.resolve() in sources:
            raise DataError(f"{target}: is an input and would be overwritten: choose another output folder")


def carry_transcripts(folder: Path, inputs: Iterable[Path], written: Sequence[Utterance]) -> None:
    """List the new audio as a Kaldi directory if an input was one, else as a manifest if there is text."""
    copies = [Utterance(each.id, str(output_path(folder, each)), each.text, each.speaker) for each in written]
    if copies and any(map(is_kaldi, inputs)):
        write_directory(folder, copies)
    elif any(each.text is not None or each.speaker for each in copies):
        write_manifest(folder / FOLDER_MANIFEST, copies)
