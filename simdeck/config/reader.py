"""YAML or JSON text to a tree, within limits on its size."""

import itertools
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.scanner import Scanner

from simdeck.config.tree import DELETE, MAX_DEPTH, MAX_NODES, REPLACE, Node, Origin
from simdeck.errors import ConfigError
from simdeck.registry.options import FileText

MAX_BYTES = 1 << 20
# Text in YAML 1.2, but people mean a switch, and the text "off" is true in Python.
SWITCH_WORDS = {"on": True, "yes": True, "off": False, "no": False}

_CORE = "tag:yaml.org,2002:"
_TYPED_SCALARS = {_CORE + name for name in ("null", "bool", "int", "float")}
_KNOWN_TAGS = _TYPED_SCALARS | {_CORE + name for name in ("str", "map", "seq", "timestamp", "value", "merge")}
_EXPONENT = re.compile(r"[-+]?[\d_.]+[eE]\+?\d+")
_LARGEST_EXACT_FLOAT = 2**53


def read_file(path: Path, label: str | None = None) -> Node:
    label = label or str(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{label}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{label}: larger than the limit of 1 MiB")
    return Reader(label, path.resolve().parent).document(content)


class _Scanner(Scanner):
    """YAML allows a tab wherever it does not indent, and ruamel.yaml's scanner allows none."""

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.reader.peek() == "\t":
            blanks = next(count for count in itertools.count() if self.reader.peek(count) not in " \t")
            if self.allow_simple_key and self.reader.peek(blanks) not in "#\r\n\0":
                return
            self.reader.forward(blanks)
            super().scan_to_next_token()


def _parser() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = _Scanner
    return yaml


class Reader:
    """Reads one source. Relative paths in it start from `folder`."""

    def __init__(self, source: str, folder: Path, *, numbered: bool = True) -> None:
        self._source = source
        self._folder = folder
        self._numbered = numbered
        self._yaml = _parser()

    def document(self, content: bytes | str) -> Node:
        try:
            with warnings.catch_warnings(action="ignore", category=YAMLWarning):
                self._check_limits(_parser().parse(content))
                documents = [self._convert(root) for root in self._yaml.compose_all(content)]
        except MarkedYAMLError as error:
            pasted = "\N{NO-BREAK SPACE}".encode() in (
                content.encode() if isinstance(content, str) else content
            )
            hint = "; the text has non-breaking spaces, which YAML does not count as spaces" if pasted else ""
            raise ConfigError(self._syntax_message(error) + hint) from None
        except YAMLError as error:
            reason = str(error).partition("\n")[0]
            raise ConfigError(f"{self._source}: is not UTF-8 text: {reason}") from None
        documents = [document for document in documents if not document.is_blank]
        if len(documents) > 1:
            raise ConfigError(f"{documents[1].origin}: a second document starts here; a file holds one")
        return documents[0] if documents else Node(None, Origin(self._source), spelling="")

    def scalar(self, text: str) -> Node:
        """Text as one unquoted value, so that a `#` or `: ` in it stays."""
        tag = self._yaml.resolver.resolve(nodes.ScalarNode, text, (True, False))
        return self._leaf(nodes.ScalarNode(tag, text), Origin(self._source))

    def _origin(self, mark: Any) -> Origin:
        return Origin(self._source, mark.line + 1 if self._numbered and mark else None)

    def _syntax_message(self, error: MarkedYAMLError) -> str:
        message = f"{self._origin(error.problem_mark)}: {error.problem}"
        if "'\\t'" in message:
            return f"{message}; indent with spaces, not tabs"
        if error.context and error.context_mark and self._numbered:
            return f"{message} ({error.context} from line {error.context_mark.line + 1})"
        return message

    def _check_limits(self, stream: Iterable[events.Event]) -> None:
        """Measure the tree that aliases would expand to, without building it."""
        anchored: dict[str, tuple[int, int] | None] = {}  # Nodes and depth; None until it is closed.
        unclosed: list[tuple[str | None, int]] = []  # Each collection's anchor, and the count before it.
        deepest = [0]
        count = 0
        for event in stream:
            size, depth = 0, 0
            if isinstance(event, events.AliasEvent):
                if (measured := anchored.get(event.anchor, (1, 0))) is None:
                    raise ConfigError(f"{self._origin(event.start_mark)}: *{event.anchor} contains itself")
                size, depth = measured
            elif isinstance(event, events.ScalarEvent):
                size, anchored[event.anchor] = 1, (1, 0)
            elif isinstance(event, events.CollectionStartEvent):
                size, anchored[event.anchor] = 1, None
                unclosed.append((event.anchor, count))
                deepest.append(0)
            elif isinstance(event, events.CollectionEndEvent):
                anchor, before = unclosed.pop()
                depth = deepest.pop() + 1
                anchored[anchor or ""] = (count - before, depth)
            count += size
            deepest[-1] = max(deepest[-1], depth)
            if len(unclosed) + depth > MAX_DEPTH:
                raise ConfigError(f"{self._origin(event.start_mark)}: nested deeper than {MAX_DEPTH} levels")
            if count > MAX_NODES:
                where = self._origin(event.start_mark)
                raise ConfigError(f"{where}: more than {MAX_NODES:,} nodes once aliases are expanded")

    def _convert(self, node: nodes.Node) -> Node:
        origin, tag = self._origin(node.start_mark), str(node.tag)
        if tag not in (DELETE, REPLACE) and tag not in _KNOWN_TAGS:
            raise ConfigError(f"{origin}: unknown tag {tag}; the tags are {DELETE} and {REPLACE}")
        if isinstance(node, nodes.MappingNode):
            converted = Node(self._mapping(node), origin)
        elif isinstance(node, nodes.SequenceNode):
            converted = Node([self._convert(item) for item in node.value], origin)
        elif tag == REPLACE and isinstance(node, nodes.ScalarNode) and not node.style:
            converted = replace(self.scalar(node.value), origin=origin)
        else:
            converted = self._leaf(node, origin)
        return replace(converted, tag=tag) if tag in (DELETE, REPLACE) else converted

    def _mapping(self, node: nodes.MappingNode) -> dict[Any, Node]:
        own: dict[Any, Node] = {}
        merged: dict[Any, Node] = {}
        for key_node, value_node in node.value:
            origin, value = self._origin(key_node.start_mark), self._convert(value_node)
            if not isinstance(key_node, nodes.ScalarNode):
                raise ConfigError(f"{origin}: a key should be a name, not a list or mapping")
            if str(key_node.tag) == _CORE + "merge":
                for part in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(part.value, dict):
                        raise ConfigError(f"{origin}: << takes a mapping or a list of mappings")
                    merged = part.value | merged
                continue
            is_number = str(key_node.tag) == _CORE + "int"
            key = self._leaf(key_node, origin).value if is_number else self._text(key_node.value)
            if key in own:
                raise ConfigError(f"{origin}: duplicate key {key}; it is first given at {own[key].origin}")
            own[key] = replace(value, origin=origin)
        return merged | own

    def _leaf(self, node: Any, origin: Origin) -> Node:
        text, unquoted = node.value, not node.style
        value: Any
        if str(node.tag) in _TYPED_SCALARS:
            try:
                value = self._yaml.constructor.construct_object(node)
            except (ValueError, KeyError, IndexError):
                raise ConfigError(f"{origin}: cannot read {text[:40]!r} as a value; quote it") from None
            if _EXPONENT.fullmatch(text) and abs(value) <= _LARGEST_EXACT_FLOAT and value == int(value):
                value = int(value)  # 1e5 is how people write a count.
        elif unquoted and text.lower() in SWITCH_WORDS:
            value = SWITCH_WORDS[text.lower()]
        else:
            value = self._text(text)
        return Node(value, origin, spelling=text if unquoted else None)

    def _text(self, text: str) -> FileText:
        located = FileText(text)
        located.folder = self._folder
        return located
