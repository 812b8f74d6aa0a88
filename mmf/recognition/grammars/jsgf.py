"""Parses the JSpeech Grammar Format (https://www.w3.org/TR/jsgf/), and the liberties that PocketSphinx allows."""

import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from mmf.errors import DataError
from mmf.files.text import decode_text, read_bytes
from mmf.lexicon.words import split_words
from mmf.recognition.grammars.rules import (
    DEEPEST,
    MOST_ITEMS,
    Choice,
    Expansion,
    Option,
    Reference,
    Repeat,
    Rule,
    Series,
    Tagged,
    mistake,
)

LONGEST_TEXT = 4_000_000  # characters

# A run of words is one token, which halves the time that a long list takes.
_SYNTAX = r"""
start: (_HEADER | _REMARK | ";" | name | import_ | rule)*
name: "grammar" WORDS ";"
import_: "import" RULE_NAME ";"
rule: [PUBLIC] RULE_NAME "=" choice ";"
choice: series ("|" series)*
series: (WEIGHT? (WORDS | QUOTED | RULE_NAME | "(" choice ")" | option) (REPEAT | TAG)*)+
option: "[" choice "]"

PUBLIC: "public"
_HEADER.2: /#JSGF[^;\n]*/i
_REMARK: /#[^\n]*/
WORDS: /(?!")[^\s=;|*+<>()\[\]{}\/]+(?:[ \t]+(?!")[^\s=;|*+<>()\[\]{}\/]+)*/
QUOTED: /"(?:\\.|[^"\\\n])*"/
RULE_NAME: /<[^<>\n]+>/
WEIGHT: /\/[ \t]*(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?[fFdD]?[ \t]*\//
REPEAT: /[*+]/
TAG: /\{(?:\\[\s\S]|[^}\\])*\}/
%ignore /\s+|\/\/[^\n]*|\/\*[\s\S]*?\*\//
"""
_ENCODING = re.compile(rb"\s*#JSGF[ \t]+[^\s;]+[ \t]+([\w.:-]+)", re.IGNORECASE)
_ESCAPE = re.compile(r"\\([\\\"{}])")
_UNFINISHED = {
    '"': "this quotation mark is not closed on its line",
    "{": "this tag has no closing }",
    "<": "this rule's name has no closing >",
    "/": "a / must begin a weight such as /2.5/, or a comment that ends; quote a word that holds one",
}


def read_jsgf(path: Path) -> str:
    """The file's text, in the encoding that its header names."""
    data = read_bytes(path)
    encoding = named[1].decode() if (named := _ENCODING.match(data)) else "UTF-8"
    try:
        return decode_text(data, path, encoding)
    except (LookupError, UnicodeError):
        if data.isascii():  # PocketSphinx ignores the name, so any word may stand there
            return decode_text(data, path)
        raise DataError(f"{path}: line 1: the header names the unknown encoding {encoding!r}") from None


def parse_jsgf(text: str) -> dict[str, Rule]:
    if len(text) > LONGEST_TEXT or sum(map(text.count, "|<([{+")) > MOST_ITEMS // 2:
        raise DataError(f"larger than the limit of {LONGEST_TEXT:,} characters or {MOST_ITEMS // 2:,} operators")
    text = re.sub(r"\r\n?", "\n", text.replace("\ufeff", ""))
    try:
        return _parser().parse(text)  # type: ignore[return-value]
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise _explained(error, text) from None


def _explained(error: UnexpectedCharacters | UnexpectedToken, text: str) -> DataError:
    expected = error.allowed if isinstance(error, UnexpectedCharacters) else error.accepts or error.expected
    found, before = error.char if isinstance(error, UnexpectedCharacters) else error.token, text[: error.pos_in_stream]
    closing = next((mark for name, mark in (("RPAR", ")"), ("RSQB", "]"), ("SEMICOLON", ";")) if name in expected), "")
    if isinstance(error, UnexpectedCharacters) and found in _UNFINISHED:
        return mistake(error.line, _UNFINISHED[found])
    if "PUBLIC" in expected:
        return mistake(error.line, f"expected a rule such as `public <name> = words;`, not {found[:20]!r}")
    if found == "=" and closing and before.rstrip().endswith(">"):  # the next rule has begun
        last_rule = before[: before.rindex("<")].rstrip().removesuffix("public").rstrip()
        return mistake(last_rule.count("\n") + 1, f"a {closing} is missing at the end of this rule")
    wanted = closing or ("=" if "EQUAL" in expected else "a word or a <rule>" if "WORDS" in expected else "a <rule>")
    return mistake(error.line, f"expected {wanted} before {repr(found[:20]) if found else 'the end'}")


class _DepthLimit(PostLex):
    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth, steps = 0, {"LPAR": 1, "LSQB": 1, "RPAR": -1, "RSQB": -1}
        for token in stream:
            if (depth := depth + steps.get(token.type, 0)) > DEEPEST:
                raise mistake(token.line or 1, f"brackets are nested deeper than the limit of {DEEPEST}")
            yield token


class _Trees(Transformer):
    """Holds no state, so that threads can share the parser."""

    def start(self, statements: list[Any]) -> dict[str, Rule]:
        own = next((each.strip() for each in statements if isinstance(each, Token) and each.type == "WORDS"), "")
        prefixes = (f"{own}.", f"{own.rpartition('.')[2]}.")
        rules: dict[str, Rule] = {}
        for statement in statements:
            if isinstance(statement, Reference):
                _localise(statement, prefixes, imported=True)
            elif isinstance(statement, tuple):
                name, rule = statement
                if name in rules:
                    raise mistake(rule.line, f"<{name}> was already defined on line {rules[name].line}")
                if name in ("NULL", "VOID"):
                    raise mistake(rule.line, f"<{name}> cannot be defined")
                rules[name] = rule
        for rule in rules.values():
            for reference in rule.references:
                if "." in reference.name and reference.name not in rules:
                    _localise(reference, prefixes, imported=False)
        return rules

    def name(self, children: list[Token]) -> Token:
        return children[0]

    def import_(self, children: list[Token]) -> Reference:
        return _reference(children[0])

    def rule(self, children: list[Any]) -> tuple[str, Rule]:
        public, name, body = children
        return _reference(name).name, Rule(body, name.line, public is not None, *_contents(body))

    def option(self, children: list[Expansion]) -> Option:
        return Option(children[0])

    def choice(self, children: list[tuple[Expansion, float]]) -> Expansion:
        """A weight of 0 makes an alternative unspeakable."""
        heaviest = max(weight for _, weight in children)
        options = [(body, math.log(heaviest) - math.log(weight)) for body, weight in children if weight]
        return options[0][0] if len(options) == 1 else Choice(options)

    def series(self, children: list[Any]) -> tuple[Expansion, float]:
        """With its weight. PocketSphinx takes one before any item, and multiplies them."""
        parts: list[Expansion] = []
        weight = 1.0
        for child, following in zip(children, [*children[1:], None], strict=True):
            if not isinstance(child, Token):
                parts.append(child)
            elif child.type == "WORDS":
                binds = isinstance(following, Token) and following.type in ("REPEAT", "TAG")
                parts += map(split_words, child.rsplit(maxsplit=1) if binds else [child])
            elif child.type == "QUOTED":
                parts.append(split_words(_ESCAPE.sub(r"\1", child[1:-1])))
            elif child.type == "RULE_NAME":
                reference = _reference(child)
                parts.append(() if reference.name == "NULL" else Choice([]) if reference.name == "VOID" else reference)
            elif child.type == "REPEAT":
                parts[-1] = Option(Repeat(parts[-1])) if child == "*" else Repeat(parts[-1])
            elif child.type == "TAG":
                parts[-1] = _tagged(parts[-1], child)
            elif not math.isfinite(weight := weight * float(child.strip("/ \tfFdD"))):
                raise mistake(child.line or 1, f"the weight {child[:20]} is too large")
        parts = [part for part in parts if part != ()] or [()]
        return parts[0] if len(parts) == 1 else Series(parts), weight


def _reference(token: Token) -> Reference:
    return Reference(token[1:-1].strip(), token.line or 1)


def _localise(reference: Reference, prefixes: tuple[str, str], imported: bool) -> None:
    grammar, _, name = reference.name.rpartition(".")
    if f"{grammar}." in prefixes:
        reference.name = name
    elif imported:
        raise mistake(reference.line, f"other grammars cannot be imported: copy the rules of <{reference.name}> here")


def _tagged(body: Expansion, tag: Token) -> Expansion:
    """An option that is skipped fills no slot."""
    slot, equals, value = (part.strip() for part in _ESCAPE.sub(r"\1", tag[1:-1]).partition("="))
    if not slot:
        return body
    given = value.strip("\"'") if equals else None
    return Option(Tagged(body.body, slot, given)) if isinstance(body, Option) else Tagged(body, slot, given)


def _contents(body: Expansion) -> tuple[int, list[Reference]]:
    size, references, stack = 0, [], [body]
    while stack:
        match part := stack.pop():
            case tuple():
                size += len(part) or 1
                continue
            case Reference():
                references.append(part)
            case Series(parts):
                stack += parts[::-1]
            case Choice(options):
                stack += [option for option, _ in options[::-1]]
            case _:
                stack.append(part.body)
        size += 1
    return size, references


@cache
def _parser() -> Lark:
    return Lark(_SYNTAX, parser="lalr", transformer=_Trees(), postlex=_DepthLimit())
