"""The open benchmark's fixed speakers and noises.

Nothing that ships or is scored may be trained or tuned on the test speakers, the second half of any
noise recording, Set B or ESC-10.
"""

from typing import Literal, TypeAlias

from mmf.corpora.fsdd import DIGITS

Part: TypeAlias = Literal["train", "development", "test"]

DIGIT_WORDS = (*DIGITS, "oh")

AN4_TEST_SPEAKERS = (
    "fash", "fclc", "fjam", "fjmd", "flmm2", "fmjd", "fsaf2", "ftmj", "marh", "mbmg", "mcfl", "mdcs", "mdms2",
    "meab", "menk", "mgah", "mjda", "mjgk", "mjjs2", "mkem", "mmap", "mmsh", "mnfe", "mrcb", "mscg2", "msjr",
    "msrb", "mtos",
)  # fmt: skip
AN4_DEVELOPMENT_SPEAKERS = (
    "fbbh", "fjdn", "flrp", "fsrb", "mblb", "mcrt", "mdxn", "mewl", "mjdr", "mjwl", "mmdg", "mnjl", "msct", "mtcv",
)  # fmt: skip
LIBRISPEECH_TEST_SPEAKERS = ("118", "1088", "2136", "4640", "6848", "8629")

SET_A = ("inside-a-train", "crowd", "highway", "supermarket")
SET_B = ("restaurant", "busy-street", "cafe", "subway-station")
SET_C = ("inside-a-train", "busy-street")
DEVELOPMENT_NOISES = ("crowded-bar", "road", "construction-site", "airplane")

ESC10_UNSEEN = ("rain", "sea-waves", "helicopter", "chainsaw", "fire-crackling")
ESC10_IMPULSIVE = ("dog-bark", "clock-tick")
