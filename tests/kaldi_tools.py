"""Kaldi's programs, and the rules of its `validate_data_dir.sh`, which conda-forge's build does not ship."""

import os
import subprocess


def kaldi(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def validate_data_dir(folder):
    """Return the tables, as rows of fields."""
    tables = {}
    for path in filter(os.path.isfile, folder.glob("[!.]*")):
        if path.suffix in (".wav", ".csv"):
            continue
        content = path.read_bytes()
        assert content.endswith(b"\n") and b"\r" not in content, path
        keys = [line.split()[0] for line in content.splitlines()]
        assert keys == sorted(set(keys)), path
        tables[path.name] = [line.split(" ") for line in content.decode().splitlines()]
    subprocess.run(["sort", "-k2", "-C", folder / "utt2spk"], env=os.environ | {"LC_ALL": "C"}, check=True)
    assert tables["utt2spk"] == [[key, speaker] for speaker, *keys in tables["spk2utt"] for key in keys]
    utterances = recordings = [key for key, _ in tables["utt2spk"]]
    if "segments" in tables:
        assert all(0 <= float(start) < float(end) for _, _, start, end in tables["segments"])
        recordings = sorted({row[1] for row in tables["segments"]})
    for name, rows in tables.items():
        by_speaker, by_recording = name.startswith(("spk2", "cmvn")), name.startswith(("reco2", "wav"))
        expected = [row[0] for row in tables["spk2utt"]] if by_speaker else recordings if by_recording else utterances
        assert name == "text.partial" or [row[0] for row in rows] == expected, name
    assert not any(row[1].startswith("~") for row in tables["wav.scp"])
    return tables


def frames_seen_by_kaldi(folder):
    audio = f"scp:{folder}/wav.scp"
    if (folder / "segments").exists():
        kaldi("extract-segments", audio, folder / "segments", audio := f"ark:{folder.parent}/cut.ark")
    kaldi("compute-mfcc-feats", "--sample-frequency=8000", audio, features := f"ark:{folder.parent}/seen.ark")
    return {key: int(count) for key, count in map(str.split, kaldi("feat-to-len", features, "ark,t:-").splitlines())}
