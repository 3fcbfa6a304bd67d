"""Finds the places where YAML would silently read less text than a person wrote."""

import re

import yaml

from act_lifecycle.typed_text import unquoted

_SENTENCES = ("prompt", "scene")
TEXT_KEYS = (*_SENTENCES, "operator", "task_name", "data_root", "transform", "socket")
"""The settings that hold free text or a path."""
_SENTENCE_ENDS = (".", "!", "?", "\u3002", "\uff01", "\uff1f")


def quote_it(key: str) -> str:
    return f"put the whole text in plain quotes, as in {key}: 'text'"


def keep_text(mapping: yaml.MappingNode, source: str) -> None:
    """Corrects the text values of one mapping. Raises MarkedYAMLError if a value is ambiguous."""
    for key, value in mapping.value:
        if not isinstance(value, yaml.ScalarNode) or not isinstance(key, yaml.ScalarNode):
            continue
        if problem := _truncation_problem(key, value, source, bool(mapping.flow_style)):
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        if value.style is None:
            value.value = unquoted(value.value)
        if key.value in TEXT_KEYS and value.tag.endswith(":int"):
            value.tag = "tag:yaml.org,2002:str"


def _truncation_problem(key: yaml.ScalarNode, value: yaml.ScalarNode, source: str, in_braces: bool) -> str | None:
    if in_braces and not source[key.end_mark.index :].lstrip().startswith(":"):
        return f"{key.value!r:.60} has no value; inside braces a comma ends a text, so put that text in plain quotes"
    is_alias = value.start_mark.index < key.start_mark.index
    if key.value not in TEXT_KEYS or value.style is not None or is_alias:
        return None
    written = source[value.start_mark.index : value.end_mark.index]
    first_word = written.partition(" ")[0]
    is_used_anchor = written.startswith("&") and f"*{first_word[1:]}" in source
    if written.startswith(("&", "!")) and first_word != "!!str" and not is_used_anchor:
        return f"{key.value} would lose {first_word!r:.60}, which YAML reads as a mark; {quote_it(key.value)}"
    rest = re.match(r"([ \t]+)#(.*)", source[value.end_mark.index :])
    if rest and not _is_comment(key.value, value.value, gap=rest[1], comment=rest[2].rstrip()):
        return (
            f"{key.value} would end before {rest[0].strip()!r:.60}, since # starts a comment; {quote_it(key.value)}, "
            "or for a comment put two spaces before the # and one after it"
        )
    return None


def _is_comment(key: str, text: str, gap: str, comment: str) -> bool:
    spaced = not comment or comment[0].isspace()
    numbered = comment.strip()[:1].isdigit()
    if gap != " ":
        return spaced or not numbered
    mid_sentence = key in _SENTENCES and bool(text) and not text.endswith(_SENTENCE_ENDS)
    return spaced and not numbered and not mid_sentence
