import math
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from mmf import Grammar
from mmf.errors import DataError
from mmf.lexicon.numerals import NUMERAL, readings
from mmf.recognition.grammars import Meaning

SHOP = r"""#JSGF V1.0 UTF-8 en;
/** Every construct; <none> = of this; */
grammar com.example.shop;
import <com.example.shop.*>;
# PocketSphinx skips such lines.
public <go> = [please] {polite=yes} go to aisle <number> {aisle};  // a remark
public <buy> = <NULL> {size=medium} buy [large {size = "big"}] <shop.items> {items};;
<items> = <com.example.shop.item> [and <items>];
<item> = /3/ Milk | /1.0e0f/ "New York \"bagels\"" | /0/ soap | / 2 / <VOID> tea | public | grammar;
public <pin> = pin <digit>+ {pin} | gate (<letter> <number>) {gate} | floor (1 | 2) {floor} | wait <number>;
public <add> = add (salt {extra} | black pepper {extra})* now;
"""


def meaning(grammar, text):
    return grammar.meaning(text.split())


@pytest.mark.parametrize(
    ("text", "intent", "slots", "values"),
    [
        ("go to aisle twelve", "go", {"aisle": "twelve"}, {"aisle": 12}),
        ("please go to aisle a hundred", "go", {"polite": "yes", "aisle": "a hundred"}, {"aisle": 100}),
        ("buy milk and new york bagels", "buy", {"size": "medium", "items": "milk and new york bagels"}, {}),
        ("buy large grammar", "buy", {"size": "big", "items": "grammar"}, {}),
        ("pin oh four zero", "pin", {"pin": "oh four zero"}, {"pin": "040"}),
        ("pin four", "pin", {"pin": "four"}, {"pin": "4"}),
        ("gate b twenty one", "pin", {"gate": "b twenty one"}, {"gate": "b21"}),
        ("floor 2", "pin", {"floor": "2"}, {"floor": 2}),
        ("wait ninety", "pin", {}, {"number": 90}),
        ("add salt black pepper now", "add", {"extra": "salt pepper"}, {}),
        *((text, None, {}, {}) for text in ("buy soap", "buy tea", "go to aisle", "buy milk and", "", "fly")),
    ],
)
def test_a_sentence_has_its_intent_slots_and_values(text, intent, slots, values):
    grammar = Grammar.from_jsgf(SHOP)
    assert meaning(grammar, text) == Meaning(intent, slots, values)
    assert grammar.allows(text.split()) == (intent is not None)


@pytest.mark.parametrize(
    ("text", "places"), [("please go to aisle a hundred", (0, 4, 5)), ("wait ninety", (1,)), ("fly", ())]
)
def test_the_words_behind_slots_and_values_are_known(text, places):
    assert meaning(Grammar.from_jsgf(SHOP), text).in_slots == places


def test_weights_are_costs_and_settle_what_is_ambiguous():
    grammar = Grammar.from_jsgf("public <a> = /1/ x {light} | /4/ x {heavy} | /2/ y | /4/ x {later};")
    graph = grammar.graph()
    assert dict(zip(graph.words, graph.costs[np.argsort(graph.labels)], strict=True)) == pytest.approx(
        {"x": 0, "y": math.log(2)}, abs=1e-4
    )
    assert meaning(grammar, "x").slots == {"heavy": "x"}


def test_tags_around_recursion_end_with_their_rule():
    grammar = Grammar.from_jsgf("public <a> = <b> end; <b> = x {first} <c> {rest}; <c> = y [<b>];")
    assert meaning(grammar, "x y x y end").slots == {"first": "x x", "rest": "y x y"}


def random_expansion(rng, depth):
    """As JSGF, and as a regular expression."""
    if not depth:
        return [("a", "a"), ("b", "b"), ("a b", "ab"), ("<NULL>", ""), ("b {t}", "b")][rng.integers(5)]
    (one, first), (other, second) = random_expansion(rng, depth - 1), random_expansion(rng, rng.integers(depth))
    return [
        (f"{one} {other}", first + second),
        (f"{other} {one}", second + first),
        (f"({one} | {other})", f"(?:{first}|{second})"),
        (f"(/1/ {one} | /3/ {other})", f"(?:{first}|{second})"),
        (f"[{one}]", f"(?:{first})?"),
        (f"({one})*", f"(?:{first})*"),
        (f"({one})+ {{t}}", f"(?:{first})+"),
    ][rng.integers(7)]


def test_rules_allow_what_regular_expressions_allow():
    for seed in range(80):
        rule, pattern = random_expansion(np.random.default_rng(seed), 4)
        grammar = Grammar.from_jsgf(f"public <r> = {rule} | b a <r>;  public <s> = b b b b b b;")
        for words in (words for count in range(1, 6) for words in product("ab", repeat=count)):
            expected = re.fullmatch(f"(?:ba)*{pattern}", "".join(words)) is not None
            assert grammar.allows(words) == (grammar.meaning(words).intent == "r") == expected, (rule, words)


def test_numbers_come_back_as_values():
    grammar = Grammar.from_jsgf("public <n> = <number>; <digit> = mine;")
    sampled = np.random.default_rng(0).integers(1000, 10**6, 40).tolist()
    for number in (*range(0, 130, 3), 999, 1000, 1001, 1100, 1984, 20_000, 100_010, 999_999, *sampled):
        for reading in readings(NUMERAL.fullmatch(f"{number:,}"))[: 1 if number < 1000 else 3]:
            if not reading.startswith(("hundred", "thousand")):
                assert meaning(grammar, reading).values == {"number": number}, reading
    assert not any(grammar.allows(text.split()) for text in ("ten one", "one thousand thousand", "hundred and"))
    assert Grammar.from_jsgf("public <n> = <digit>; <digit> = mine;").graph().words == ("mine",)


DOUBLING = "".join(f"<r{level}> = <r{level + 1}> <r{level + 1}>;\n" for level in range(60))
CHAIN = "".join(f"<r{level}> = a <r{level + 1}>;" for level in range(2000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("public <a> = x\n\npublic <b> = y;", "line 2: a ; is missing"),
        ("public <a> = (x\n| y;", r"line 3: expected \) before ';'"),
        ("public <a> = x |\n| y;", "line 3: expected a word"),
        ("public <a> = x", "line 2: expected ; before the end"),
        ("public <a> x;", "line 2: expected ="),
        ("\npubic <a> = x;", "line 3: expected a rule"),
        ('public <a> = "x;', "line 2: this quotation mark"),
        ("public <a> = x {t;", "line 2: this tag"),
        ("public <a> = /-1/ x | /2/ y;", "line 2: a / must begin a weight"),
        ("public <a> = x;\n/* more", "line 3: a / must"),
        ("/*\n*/ public <a> = x\n <b>;", "line 4: <b> is not defined"),
        ("public <a> = <other.b>; <b> = x;", "line 2: <other.b> is not defined"),
        ("public <a> = x;\n<a> = y;", "line 3: <a> was already defined on line 2"),
        ("import <other.*>; public <a> = x;", "line 2: other grammars cannot be imported"),
        ("public <a> = x <b> y | z;\n<b> = <a>;", "line 3: <a> can refer to itself only at its very end"),
        ("public <a> = <a> x | y;", "line 2: <a> can refer"),
        ("public <a> = (x <a>)+ | y;", "line 2: <a> can refer"),
        ("<a> = x;", "no public rule"),
        ("public <a> = x <a> | <VOID>;", "allow no words"),
        pytest.param(f"public {DOUBLING} <r60> = x;", "passes the limit of 500,000", id="exponential"),
        pytest.param(f"public {CHAIN}", "line 2: rules are nested deeper", id="chain"),
        pytest.param(f"public <a> = {'(' * 5000}x{')' * 5000};", "line 2: brackets are nested", id="brackets"),
        pytest.param(f"public <a> = {'x|' * 300_000}x;", "larger than the limit", id="long"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_line(text, message, tmp_path):
    (path := tmp_path / "my.gram").write_text(f"#JSGF V1.0; grammar my;\n{text}")
    with pytest.raises(DataError, match=f"my.gram: .*{message}"):
        Grammar.load(path)


def test_a_file_is_read_in_the_encoding_of_its_header(tmp_path):
    path = tmp_path / "my.gram"
    for name, encoding in (("ISO8859-1 fr", "latin-1"), ("", "utf-8"), ("UTF-8", "utf-8-sig")):
        path.write_bytes(f"#JSGF V1.0 {name};\r\ngrammar my;\r\npublic <a> = Café;".encode(encoding))
        assert Grammar.load(path).graph().words == ("café",)
    path.write_text("#JSGF V1.0 en; public <a> = tea;")
    assert Grammar.load(path).graph().words == ("tea",)
    path.write_bytes(b"#JSGF V1.0 Klingon; public <a> = caf\xe9;")
    with pytest.raises(DataError, match="line 1: the header names the unknown encoding 'Klingon'"):
        Grammar.load(path)


def test_grammars_are_made_in_threads_and_pickled():
    with ThreadPoolExecutor(4) as pool:
        grammars = list(pool.map(Grammar.from_jsgf, [SHOP] * 8))
    grammars.append(pickle.loads(pickle.dumps(grammars[0])))
    assert len(set(grammars)) == 9
    assert {meaning(each, "go to aisle two").values["aisle"] for each in grammars} == {2}


def test_lists_have_graphs_and_no_meaning():
    assert Grammar(length=2).graph(["up", "down"]).words == ("up", "down")
    assert Grammar("100,200").graph(["up"]).words == ("100", "200")
    listed = Grammar(phrases=["Lights on!", "lights"])
    assert (listed.allows(["lights"]), listed.begins_with(["lights"]), listed.allows(["on"])) == (True, True, False)
    assert listed.meaning(["lights"]) == Meaning()
