"""The ways in which people read numerals aloud, the most usual first."""

import re

_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SMALL_NUMBERS = dict(zip([*range(20), *range(20, 100, 10)], f"{_UNITS} {_TEENS} {_TENS}".split(), strict=True))
SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth",
    "twelve": "twelfth",
}  # fmt: skip
_FRACTIONS = {"2": ("half", "halves"), "4": ("quarter", "quarters")}
_LONGEST_CARDINAL = 12  # digits

_WHOLE = r"[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+"
NUMERAL = re.compile(
    r"(?P<hour>[01]?[0-9]|2[0-4]):(?P<minute>[0-5][0-9])(?![0-9])"
    r"|(?<![0-9]/)(?P<above>[1-9])/(?P<below>[2-9]|1[06])(?![0-9/])"
    rf"|(?P<units>{_WHOLE})?(?<![a-z])\.(?P<decimals>[0-9]+)"
    rf"|(?P<whole>{_WHOLE})(?:(?P<ending>st|nd|rd|th|(?<=0)'?s)(?![a-z]))?"
)


def readings(numeral: re.Match[str]) -> list[str]:
    """Of a match of `NUMERAL`: `7:30`, `3/4`, `2.5`, `1,000`, `21st` or `80s`."""
    if numeral["hour"]:
        found = _times(int(numeral["hour"]), numeral["minute"])
    elif numeral["above"]:
        found = _fractions(numeral["above"], numeral["below"])
    elif decimals := numeral["decimals"]:
        units = (numeral["units"] or "0").replace(",", "")
        wholes = ["zero", "", "oh"] if units == "0" else _cardinals(units) or _digits(units)
        tails = _digits(decimals) + (_pair(decimals) if len(decimals) == 2 else [])
        found = [f"{whole} point {tail}" for tail in tails for whole in wholes]
    else:
        digits, ending = numeral["whole"].replace(",", ""), numeral["ending"]
        found = _cardinals(digits)
        if not ending or ending.endswith("s"):
            found = found if "," in numeral["whole"] and found else _codes(digits, found)
            found = [_inflected(each, "s") for each in found] if ending else found
        else:
            found = [_ordinal(each) for each in found or _digits(digits)]
    return list(dict.fromkeys(" ".join(each.split()) for each in found))


def _cardinals(digits: str) -> list[str]:
    if len(digits) > _LONGEST_CARDINAL:
        return []
    number = int(digits)
    found = [_cardinal(number, ""), _cardinal(number, "and")]
    if 1000 < number < 10_000 and number // 100 % 10:
        rest = _cardinal(number % 100, "") if number % 100 else ""
        found += [f"{_cardinal(number // 100, '')} hundred {joint} {rest}" for joint in ("", rest and "and")]
    short = [each.removeprefix("one ") for each in found if number >= 100 and each.startswith("one ")]
    return found + [f"a {each}" for each in short] + short[:1]


def _cardinal(number: int, joint: str) -> str:
    if number in SMALL_NUMBERS:
        return SMALL_NUMBERS[number]
    if number < 100:
        return f"{SMALL_NUMBERS[number - number % 10]} {SMALL_NUMBERS[number % 10]}"
    scale = next(scale for scale in SCALES if number >= scale)
    count, rest = divmod(number, scale)
    said = f"{_cardinal(count, joint)} {SCALES[scale]}"
    return f"{said} {joint if rest < 100 else ''} {_cardinal(rest, joint)}" if rest else said


def _codes(digits: str, cardinals: list[str]) -> list[str]:
    """Rooms, years and extensions are also read in pairs, or digit by digit."""
    if digits.startswith("0"):
        return _digits(digits) + (cardinals if len(digits) == 2 else [])
    if len(digits) <= 2:
        return cardinals
    paired = len(digits) <= 4 and not digits.endswith("00")
    pairs = [f"{_cardinal(int(digits[:-2]), '')} {tail}" for tail in _pair(digits[-2:])] if paired else []
    return cardinals[:2] + pairs + _digits(digits) + cardinals[2:]


def _digits(digits: str) -> list[str]:
    said = " ".join(SMALL_NUMBERS[int(digit)] for digit in digits)
    return [said, said.replace("zero", "oh")]


def _pair(digits: str) -> list[str]:
    return _digits(digits)[::-1] if digits.startswith("0") else [_cardinal(int(digits), "")]


def _times(hour: int, minute: str) -> list[str]:
    hours = [_cardinal(hour, ""), _cardinal(hour % 12 or 12, "")]
    if minute == "00":
        return [f"{each} {tail}" for each in hours for tail in ("o'clock", "")] + [f"{hours[0]} hundred"] * (hour > 12)
    following = _cardinal(hour % 12 + 1, "")
    idioms = {"15": [f"quarter past {hours[1]}"], "30": [f"half past {hours[1]}"], "45": [f"quarter to {following}"]}
    return [f"{each} {_pair(minute)[0]}" for each in hours] + idioms.get(minute, [])


def _fractions(above: str, below: str) -> list[str]:
    count, whole = _cardinal(int(above), ""), _cardinal(int(below), "")
    one, many = _FRACTIONS.get(below, (_ordinal(whole), _ordinal(whole) + "s"))
    return [*([f"one {one}", f"a {one}", one] if above == "1" else [f"{count} {many}"]), f"{count} {whole}"]


def _ordinal(cardinal: str) -> str:
    head, _, last = cardinal.rstrip().rpartition(" ")
    return f"{head} {_ORDINALS.get(last) or _inflected(last, 'th')}"


def _inflected(words: str, ending: str) -> str:
    return re.sub("y$", "ie", words.rstrip()) + ending
