"""Where each open corpus comes from, and which files of its archive belong to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class CorpusSource:
    url: str
    megabytes: int  # roughly, of the transfer
    files: str  # a regular expression for the paths in the corpus
    digest: str  # of those files, since GitHub's archives have no stable hash of their own
    depth: int = 1  # how many folders down the archive the corpus begins
    renamed: Mapping[str, str] = field(default_factory=dict)


def _github(repository: str, commit: str) -> str:
    return f"https://github.com/{repository}/archive/{commit}.tar.gz"


_QUIET_CHAPTERS = (
    "118-47824|460-172359|669-129074|1088-134315|1737-146161|1867-154075|1970-28415|2136-5147|3242-8112|3526-176653|"
    "3664-178355|4640-19188|4680-16042|5789-70653|6272-70171|6848-252323|7312-92432|7367-86737|7859-102519|8629-261139"
)
_SCENES = (
    "airplane|busy-street|cafe|ceiling-fan|construction-site|crowd|crowded-bar|dryer|fireworks|highway|inside-a-train|"
    "keyboard|laundry-room|restaurant|road|subway-station|supermarket|traffic|typewriter|washing-machine|wind|"
    "windshield-wipers"
)

SMALL_CORPORA = {
    "an4": CorpusSource(
        _github("cmusphinx/an4", "b567d132f43304e70a2b2eca6077f22255311812"),
        65,
        r"LICENSE|etc/an4\.dic|etc/an4_(train|test)\.(fileids|transcription)|wav/.*\.wav",
        "451d7d7bef2b0727c5c264af28ab63026a5d96ab3c27987957914eb3ab46b534",
    ),
    "fsdd": CorpusSource(
        _github("Jakobovski/free-spoken-digit-dataset", "26eb9aaf76e81b692f806f9140c2d2777410d7a1"),
        16,
        r"recordings/.*\.wav",
        "04e1baae96c6a26e39c623f2b01d0182ddae627ba0ac02a3cdc17ba2af99fd9b",
    ),
    "moodist": CorpusSource(
        _github("remvze/moodist", "983f7412e8cd054e76d156977c563da2028e4428"),
        120,
        rf"(nature|places|things|transport|urban)/({_SCENES})\.mp3",
        "54d03523ae23a15fa7a990bc3c5b4a7e7e511eff507963ae0e674ce87a70d22a",
        depth=3,
    ),
    "esc10": CorpusSource(
        _github("karolpiczak/ESC-10", "553c8f1743b9dba6b282e1323c3ca8fa76923448"),
        45,
        r"LICENSE_AND_ATTRIBUTION\.txt|(?!009 - Rooster).*/[12]-.*\.ogg",
        "34aebe1afaaa18bc894a7149c5a05c7fe719eca034f024269837884938d0e5b4",
        renamed={"README.txt": "LICENSE_AND_ATTRIBUTION.txt"},
    ),
    "librispeech": CorpusSource(
        "https://www.openslr.org/resources/31/train-clean-5.tar.gz",
        335,
        rf"LICENSE\.TXT|train-clean-5/.*/(({_QUIET_CHAPTERS}|32-21631|332-128985)\.trans\.txt|"
        rf"(({_QUIET_CHAPTERS})-000[0-7]|32-21631-000[13-9]|332-128985-0003)\.flac)",
        "fb53ff54203b9ed5ac2f0f901be0091d0f0ff982129029335cb32517cf3598f4",
    ),
}

SOURCES = SMALL_CORPORA | {
    "common-voice": CorpusSource(
        _github("hys89/myrepo", "df4be595b08d930b3b7c2f21cf5b0e57cce5b12d"),
        140,
        r"asr/cv-valid-dev(\.csv|/.*\.mp3)",
        "5689d03d4596b3e216415cc8d85a42dbe5bc26536cdbe815782cfd727396c0f7",
    ),
    "speechocean": CorpusSource(
        _github("jimbozhang/speechocean762", "613968e3b0b789fc33936fb5eba1973176ba7d11"),
        520,
        r"WAVE/.*\.WAV|(train|test)/.*",
        "6ed793c347cefe73f4d3255a1716628dfd6769655235c7820d7d1466d814879d",
    ),
    "mini-librispeech": CorpusSource(
        _github("zhangrui0712/Voice-Age", "c13f844098b754edb9c60b8deb1aa586bc461d8a"),
        340,
        r"LibriSpeech/train-clean-5/.*\.(flac|trans\.txt)",
        "6620ccde55e7fa75a2d62f45dfa06dd1c78107285b1b9ec6a08db3cf4e665984",
    ),
    "speech-commands": CorpusSource(
        _github("anshulgupta0803/isolated-speech-commands", "ca8c2c8140f9866f9bb5e02c4c54b9aceb7d24ec"),
        115,
        r"recipe/audio/.*\.wav",
        "11e635c34ac63fb5eec2fb48f91d9defa389f439162ff13c9df521416bc05859",
    ),
    "left-right": CorpusSource(
        _github("RoyzLevy/SpeechCommandClassifier", "1adccc0c8f135ed036554c3ca1b89371f8b78112"),
        55,
        r"sound_files_heirarchy_example/.*\.wav",
        "01fc4c41b4e8d7fbe792cd27decbbe7dd65f506940e1480b7d80c5ff0ec0a242",
    ),
    "esc50": CorpusSource(
        _github("saraalemadi/DroneAudioDataset", "1f1ffb214c63215c95176dcb70dda246f8ad96c1"),
        575,
        r"Binary_Drone_Audio/unknown/.*\.wav",
        "961629a5d533e3c69577bb6f5f42888efbc66e759358f08fe6f1d021108afd8f",
    ),
    "esc50-meta": CorpusSource(
        _github("caitlinnguyen0/ESC-50", "7085beb71d02eb515b8bad56ad2a29e8fa0dcd08"),
        135,
        r"LICENSE|meta/esc50\.csv",
        "1f4d283a7bdc830df438ecc2a36c9fe5612d60c5cc2f51c89f35d68176264fd5",
    ),
    "music": CorpusSource(
        "https://downloads.asterisk.org/pub/telephony/sounds/releases/asterisk-moh-opsound-wav-2.03.tar.gz",
        15,
        r"[^/]*\.wav",
        "21d72061ff87e77ee74560cbb4dd27ed0a1d2dda464df2fb06dc324b32fc20b3",
        depth=0,
    ),
    "coffee": CorpusSource(
        _github("Picovoice/speech-to-intent-benchmark", "47b1ca63afe4f08cb83e1f70fec16764879bd130"),
        90,
        r"data/(?!noise/cafe\.wav).*",
        "aa737acb5f0d59dfce99e555b97a00463bac0e5b2476dfe435cb1faace792b49",
    ),
    "arabic": CorpusSource(
        _github("abdulkaderghandoura/arabic-speech-commands-dataset", "72f3438212ff6cf8fbe5ae8068361840646429bd"),
        335,
        r"LICENSE|README\.md|\w+\.csv|(dataset|images)/.*|background_noise/(boiler|washing_machine)\.wav",
        "760d63bf2eb565444f6f04c4036aaa73dd364e6894cbc277f8cfbd43f1ce04d4",
    ),
    "cmudict": CorpusSource(
        _github("cmusphinx/cmudict", "0f8072f814306c5ee4fbf992ed853601b12c01f9"),
        1,
        r"LICENSE|cmudict\.dict",
        "cb2935941bb0f231364f0e82abaf7503ffe611e2d54f02bc971114cff88d07e6",
    ),
}
