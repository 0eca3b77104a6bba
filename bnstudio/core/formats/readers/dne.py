"""Reader of Netica's .dne and .dnet.

CPT order: the child varies fastest and the first parent slowest, and the nesting of parentheses is
ignored. Old files omit the last probability of each row. `@undef` or `*` marks a missing row, and
`@imposs` a parent configuration that cannot occur.

Not supported: any network after the first; delays that are not whole time slices; stored policies;
and an equation for a probability or density, unless the file has its table or it is a single
normal, uniform, Poisson or binomial distribution. A constant node becomes a text note.
"""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bnstudio.core.diagram.diagram import TextNote, hex_to_colour
from bnstudio.core.errors import DefinitionError
from bnstudio.core.formats import identifiers
from bnstudio.core.formats.block_parser import Block, parse_block
from bnstudio.core.formats.detection import DNE_NETWORK_START
from bnstudio.core.formats.importer import tables
from bnstudio.core.formats.importer.equation_dialects import (
    NETICA_DIALECT,
    NETICA_DISTRIBUTION_DIALECT,
)
from bnstudio.core.formats.importer.equations import (
    MAX_QUOTED_LENGTH,
    Equation,
    reconcile_equation_with_cpt,
)
from bnstudio.core.formats.importer.parsed_network import (
    DefinitionBuilder,
    ParsedFamily,
    ParsedNetwork,
    ParsedNode,
    Point,
)
from bnstudio.core.formats.importer.project_builder import build_project
from bnstudio.core.formats.scanner import (
    STRICT_SLASH_COMMENTS,
    STRING_PATTERN,
    Scanner,
    split_tokens,
)
from bnstudio.core.model.definitions.base import Definition, FamilyDomains
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.evidence import Likelihood, Observed
from bnstudio.core.model.scale import Scale
from bnstudio.core.model.variable_ref import MAX_LAG, VariableRef
from bnstudio.core.project.project import Project
from bnstudio.core.utils.array_types import FloatArray

# UTF-8 bytes in hexadecimal, a line continuation, or one escaped character.
_ESCAPE_SEQUENCE = re.compile(r"(?P<bytes>(?:\\[0-9A-F]{2})+)|\\\n[ \t]*|\\(?P<character>.)")
_ESCAPED_CHARACTERS = frozendict(n="\n", t="\t", r="")
_LIST_ENTRY = re.compile(rf'[(,]\s*({STRING_PATTERN}|[^\s,()"]*)', re.DOTALL)
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)
# "p (X | A, B) = body" defines a probability or density, and "X (A, B) = body" a value.
_EQUATION = re.compile(
    r"\s*(?P<probability>[pP]\s*\(\s*\w+\s*(?:\|[^()]*)?\))?[^=]*=(?P<body>.*)", re.DOTALL
)
# What each special entry of a `functable` multiplies its CPT row by.
_ROW_MULTIPLIERS = frozendict({"@imposs": 0.0, "@undef": np.nan, "*": np.nan})

_KNOWN_BLOCKS = frozenset({"define", "node", "param", "visual", "user", "NodeSet"})
_KNOWN_FIELDS = frozenset({
    "belief", "chance", "comment", "delays", "discrete", "EqnDirty", "equation", "evidence",
    "ExperBase", "functable", "inputs", "kind", "levels", "likelihood", "measure", "numcases",
    "numstates", "parents", "persist", "probs", "StateComments", "states", "statetitles", "title",
    "units", "value", "whenchanged",
})  # fmt: skip

# The text note of a constant: its width, and its top left corner relative to the node's centre.
_NOTE_WIDTH = 200
_NOTE_OFFSET_X = -60
_NOTE_OFFSET_Y = -12


def parse_project(text: str) -> Project:
    """Parse the text of a Netica file, which must contain a `bnet` block."""
    first_start, *other_starts = DNE_NETWORK_START.finditer(text)
    # Replace the preamble by its line breaks, to preserve line numbers.
    offset = first_start.start()
    scanner = Scanner("\n" * text.count("\n", 0, offset) + text[offset:], STRICT_SLASH_COMMENTS)
    network = parse_block(scanner)

    name = _read_string(network, "title") or network.heading_words[1]
    parsed = ParsedNetwork(scanner.get_line_number, name, _read_notes(network))
    if other_starts:
        parsed.add_omission_warning("every network in the file but the first")
    elif re.search(r"\bnode\s+\w+\s*\{", scanner.text[scanner.position :]):
        raise scanner.build_error(
            "The network ends here, but more nodes follow. Check the braces.", scanner.position
        )
    for block in network.children:
        if block.keyword not in _KNOWN_BLOCKS:
            parsed.add_omission_warning(f"the block {block.heading[:40]!r}")

    _read_nodes(_resolve_inheritance(network), parsed)
    _read_node_sets(network, parsed)
    return build_project(parsed)


def _resolve_inheritance(network: Block) -> list[Block]:
    """Return the node blocks, each with the heading `keyword name` and its inherited fields.

    `node Name (Base) {...}` inherits the fields of an earlier `define node Base {...}`.
    """
    fields_by_base: dict[str, dict[str, str]] = {}
    node_blocks = []
    for block in network.find_children("define", "node", "param"):
        is_base = block.keyword == "define"
        names = block.heading_words[2:] if is_base else block.heading_words[1:]
        name, *base_names = names or [""]

        fields = {**fields_by_base.get(base_name, {}) for base_name in base_names} | block.fields
        if is_base:
            fields_by_base[name] = fields
        else:
            heading = f"{block.keyword} {name or 'unnamed'}"
            node_blocks.append(replace(block, heading=heading, fields=fields))
    return node_blocks


def _read_nodes(blocks: list[Block], parsed: ParsedNetwork) -> None:
    # Read the constants first, because any equation may use them.
    constants: dict[str, str] = {}
    variable_blocks = []
    for block in blocks:
        if block.fields.get("kind") != "CONSTANT":
            variable_blocks.append(block)
            continue
        value = _read_string(block, "value") or _read_string(block, "evidence")
        if value:
            constants[block.heading_words[1]] = f"({value})"
        _add_constant_note(block, value, parsed)

    for block in variable_blocks:
        with parsed.locate_errors(block.source_position):
            node = parsed.add_node(_parse_node(block, parsed))
            _read_families(block, node, constants, parsed)
            _read_finding(block, node, parsed)


def _add_constant_note(block: Block, value: str, parsed: ParsedNetwork) -> None:
    name = block.heading_words[1]
    lines = [_read_string(block, "title"), _read_notes(block)]
    if value:
        lines.append(f"{name} = {value}")
        parsed.add_warning(
            "This constant became a text note, and its value is substituted in the equations", name
        )

    text = "\n".join(line for line in lines if line)
    if text:
        x, y = _read_centre(block) or (0, 0)
        note = TextNote(text, x + _NOTE_OFFSET_X, y + _NOTE_OFFSET_Y, _NOTE_WIDTH)
        parsed.text_notes.append(note)


def _parse_node(block: Block, parsed: ParsedNetwork) -> ParsedNode:
    """Return the node that `block` declares, without its families."""
    name_mapping = "".join(
        _read_string(user_block, identifiers.NAME_MAPPING_PROPERTY)
        for user_block in block.find_children("user")
    )
    node = ParsedNode(
        block.heading_words[1],
        block.source_position,
        title=_read_string(block, "title"),
        notes=_read_notes(block),
        centre=_read_centre(block),
        name_mapping=name_mapping,
    )
    for key in sorted(block.fields.keys() - _KNOWN_FIELDS):
        parsed.add_omission_warning(f"the field {key!r}", node.name)

    netica_kind = block.fields.get("kind")
    if netica_kind == "UTILITY":
        node.kind = "utility"
        return node
    if netica_kind == "DECISION":
        node.kind = "decision"
    elif netica_kind == "DISCONNECTED":
        parsed.add_warning("This disconnected link became a node", node.name)

    node.scale = _read_scale(block)
    _read_states(block, node)
    if not node.states and _is_continuous(block):
        node.kind = "equation"
    return node


def _is_continuous(block: Block) -> bool:
    return block.fields.get("discrete") == "FALSE"


def _read_scale(block: Block) -> Scale | None:
    """Read `levels`: the states' values if the node is discrete, and otherwise interval edges."""
    levels = tables.parse_numbers(block.fields.get("levels", ""), "the levels").tolist()
    if not levels:
        return None

    unit = _read_string(block, "units")
    if not _is_continuous(block):
        return Scale.from_values(levels, unit)
    # Edges may descend, and a repeated edge gives a state of a single value.
    bounds = tuple((min(pair), max(pair)) for pair in itertools.pairwise(levels))
    return Scale(bounds, unit)


def _read_states(block: Block, node: ParsedNode) -> None:
    """Name the states, and add their unused titles and their comments to the node's notes."""
    names = _read_list(block, "states")
    titles = _read_positional_list(block, "statetitles")
    state_count = tables.parse_non_negative_int(
        block.fields.get("numstates", "0"), "numstates", tables.MAX_STATE_COUNT
    )

    if names:
        node.states = names
    elif titles and all(title.strip() for title in titles) and len(set(titles)) == len(titles):
        node.states = titles
    elif node.scale:
        node.states = node.scale.format_state_names()
    else:
        node.states = [f"state {index}" for index in range(state_count or len(titles))]

    # In an export from bnstudio the titles are the original names, which are restored later.
    if titles != node.states and not node.name_mapping:
        node.add_note(_format_state_notes(node.states, titles))
    comments = _read_positional_list(block, "StateComments")
    node.add_note(_format_state_notes(node.states, comments))


def _format_state_notes(states: Sequence[str], texts: list[str]) -> str:
    pairs = zip(states, texts, strict=False)
    return "\n".join(f"{state}: {text}" for state, text in pairs if text not in ("", state))


def _read_families(
    block: Block, node: ParsedNode, constants: dict[str, str], parsed: ParsedNetwork
) -> None:
    """Set the node's family or, if any link has a delay, its transition family."""
    parents = [parent for parent in _read_list(block, "parents") if parent not in constants]
    delays = _read_list(block, "delays") or ["0"] * len(parents)
    if len(delays) != len(parents) or not all(delay.isdecimal() for delay in delays):
        reason = "Its links have delays that are not whole numbers of slices."
        node.family = ParsedFamily((), tables.create_unsupported_builder(reason))
        return
    lags = [tables.parse_non_negative_int(delay, "A delay", MAX_LAG) for delay in delays]
    refs = map(VariableRef, parents, lags, strict=True)
    lagged_parents = [ref.format_name(parsed.nodes) for ref in refs]

    table_key = "probs" if "probs" in block.fields else "functable"
    builder = _read_table(block, table_key, node, parsed)
    if node.kind != "decision":
        # An equation may refer to a parent by its own name or by the name of its link.
        parent_names = dict(zip(parents, lagged_parents, strict=True))
        link_names = _read_positional_list(block, "inputs")
        parent_names.update(zip(link_names, lagged_parents, strict=False))
        parent_names.pop("", None)
        builder = _apply_equation(block, node, builder, parent_names, constants, parsed)

    position = block.field_positions.get(table_key, block.source_position)
    family = ParsedFamily(lagged_parents, builder, position)
    if any(lags):
        # Netica has no table for the first slice, which keeps only the links without a delay.
        node.family = ParsedFamily([parent for parent in lagged_parents if parent in parents])
        node.transition_families = {max(lags): family}
    else:
        node.family = family


def _read_table(
    block: Block, table_key: str, node: ParsedNode, parsed: ParsedNetwork
) -> DefinitionBuilder | None:
    """Return the builder for the field `table_key`, which is 'probs' or 'functable'."""
    table_text = block.fields.get(table_key)
    if table_text is None:
        return None
    if "numcases" in block.fields and "@undef" in table_text:
        parsed.add_omission_warning("the case counts of an incomplete table", node.name)

    if node.kind == "decision":
        parsed.add_omission_warning("the stored policy, which is recomputed", node.name)
        return None
    if table_key == "probs":
        return partial(_build_cpt, table_text, block.fields.get("numcases", ""))
    return partial(_build_function_table, table_text)


def _apply_equation(
    block: Block,
    node: ParsedNode,
    table_builder: DefinitionBuilder | None,
    parent_names: dict[str, str],
    constants: dict[str, str],
    parsed: ParsedNetwork,
) -> DefinitionBuilder | None:
    """Return the builder that combines the block's equation, if it has one, with its table."""
    match = _EQUATION.match(_read_string(block, "equation"))
    if not match:
        return table_builder

    body = re.sub(r"//.*", "", match["body"]).strip()
    is_probability = match["probability"] is not None
    is_distribution = is_probability and _is_distribution_call(body, node.name)
    dialect = NETICA_DISTRIBUTION_DIALECT if is_distribution else NETICA_DIALECT
    equation = Equation(body, dialect, parent_names, constants)

    if table_builder:
        return reconcile_equation_with_cpt(equation, table_builder, node, parsed)
    if is_probability and not is_distribution:
        return tables.create_unsupported_builder(
            f"Its equation gives a probability or a density: {body[:MAX_QUOTED_LENGTH]}"
        )
    return equation


def _is_distribution_call(body: str, node_name: str) -> bool:
    """Return whether `body` is one call such as `NormalDist(node_name, ...)`."""
    pattern = rf"\w+Dist\s*\(\s*{re.escape(node_name)}\s*,[^()]*+(\([^()]*+\)[^()]*+)*+\)"
    return re.fullmatch(pattern, body) is not None


def _build_cpt(probs_text: str, numcases_text: str, domains: FamilyDomains) -> FloatArray | CPT:
    """Return the rows of `probs`, or a CPT with case counts if `numcases` gives valid ones."""
    has_missing_rows = "@undef" in probs_text or "*" in probs_text
    numeric_text = probs_text
    if has_missing_rows or "@" in probs_text:
        numeric_text = re.sub(r"@imposs|@undef|\*", "0", probs_text)
    rows = _parse_probability_rows(numeric_text, domains)

    if has_missing_rows:
        is_missing = np.isin(split_tokens(probs_text), ["@undef", "*"])
        rows[is_missing.reshape(len(rows), -1).any(axis=1)] = np.nan

    case_counts = tables.parse_numbers(re.sub(r"@\w+|\*", "0", numcases_text), "numcases")
    if has_missing_rows or len(case_counts) not in (1, len(rows)):
        return rows
    if not np.isfinite(case_counts).all() or case_counts.min() < 0:
        return rows
    cpt = CPT(rows.reshape(domains.shape)).with_rounding_removed()
    return CPT(cpt.values, np.broadcast_to(case_counts, len(rows)))


def _parse_probability_rows(text: str, domains: FamilyDomains) -> FloatArray:
    """Return rows of shape (parent configurations, states), completing an omitted last column."""
    *parent_sizes, state_count = domains.shape
    row_count = math.prod(parent_sizes)
    values = tables.parse_numbers(text, f"the table of {domains.child.name!r}")

    if len(values) > 0 and len(values) == row_count * (state_count - 1):
        tables.check_parameters(values, domains)
        rows = values.reshape(row_count, -1)
        remainders = np.round(1 - rows.sum(axis=1), 12)
        return np.column_stack([rows, np.maximum(remainders, 0)])

    tables.check_parameter_count(values, row_count * state_count, text, domains)
    tables.check_parameters(values, domains)
    return values.reshape(row_count, state_count)


def _build_function_table(text: str, domains: FamilyDomains) -> Definition | FloatArray:
    """Build a `functable`: utilities, or one state for each parent configuration."""
    if not domains.child.states:
        if "@undef" in text:
            raise DefinitionError("Some of its utilities are not set.")
        build_utilities = tables.create_table_builder(text.replace("@imposs", "0"))
        return build_utilities(domains)

    tokens = split_tokens(text)
    state_indices = [
        0 if token[0] in "@*" else _parse_state_index(token, domains) for token in tokens
    ]
    deterministic = tables.build_deterministic(domains, state_indices)
    if not any(token[0] in "@*" for token in tokens):
        return deterministic

    # Only a CPT can have missing or impossible rows.
    rows = deterministic.compute_probabilities(domains).reshape(len(tokens), -1)
    multipliers = np.array([_ROW_MULTIPLIERS.get(token, 1.0) for token in tokens])
    return np.array(rows * multipliers[:, None])


def _parse_state_index(token: str, domains: FamilyDomains) -> int:
    """Return the index of a state given by name, by index (as in #0), or by a value in it."""
    states = domains.child.states
    if token.startswith("#"):
        return tables.parse_non_negative_int(token[1:], "A state", len(states) - 1)

    if token not in states and _NUMBER.fullmatch(token):
        scale = domains.child.scale or Scale.from_values(range(len(states)))
        [index] = scale.find_state_indices(tables.parse_numbers(token, "a table"))
        if index >= 0:
            return int(index)
    return tables.get_state_index(token, domains)


def _read_finding(block: Block, node: ParsedNode, parsed: ParsedNetwork) -> None:
    state = _read_string(block, "evidence") or _read_string(block, "value")
    if state:
        index_match = re.fullmatch(r"#(\d{1,4})", state)
        if index_match and int(index_match[1]) < len(node.states):
            state = node.states[int(index_match[1])]
        parsed.evidence[node.name] = Observed(state)
        return

    likelihoods = tables.parse_numbers(block.fields.get("likelihood", ""), "the likelihood")
    if len(likelihoods):
        parsed.evidence[node.name] = Likelihood(likelihoods.tolist())


def _read_node_sets(network: Block, parsed: ParsedNetwork) -> None:
    """Give each node the colour of the last of its node sets that has one."""
    colours_by_set = {}
    for visual in network.find_children("visual"):
        for style in visual.find_children("NodeSet"):
            if "Disabled" not in style.fields:
                colours_by_set[style.heading_words[-1]] = style.fields.get("Color", "").lower()

    for node_set in network.find_children("NodeSet"):
        set_name = node_set.heading_words[-1]
        colour_match = re.fullmatch(r"0x(?:00)?([0-9a-f]{6})", colours_by_set.get(set_name, ""))
        for name in _read_list(node_set, "Nodes"):
            if name not in parsed.nodes:
                continue
            if colour_match:
                parsed.nodes[name].colour = hex_to_colour(colour_match[1])
            else:
                parsed.add_omission_warning(f"the node set {set_name!r}", name)


def _read_notes(block: Block) -> str:
    """Return the block's comment, followed by its user-defined fields."""
    lines = [_read_string(block, "comment")]
    for user_block in block.find_children("user"):
        for key in user_block.fields:
            if key != identifiers.NAME_MAPPING_PROPERTY:
                lines.append(f"{key} = {_read_string(user_block, key)}")
    return "\n".join(lines).strip()


def _read_centre(block: Block) -> Point | None:
    visuals = block.find_children("visual")
    if not visuals:
        return None
    return tables.parse_point(visuals[0].fields.get("center", ""))


def _read_string(block: Block, key: str) -> str:
    """Return the concatenated words and strings of a field, or '' if it is absent."""
    return "".join(_read_list(block, key))


def _read_list(block: Block, key: str) -> list[str]:
    """Return the words and strings of a field, without its empty entries."""
    return [_unquote_string(token) for token in split_tokens(block.fields.get(key, ""))]


def _read_positional_list(block: Block, key: str) -> list[str]:
    """Return a list field with '' for each empty entry, as in `(, x)`, or [] if all are empty."""
    entries = _LIST_ENTRY.findall(block.fields.get(key, ""))
    if not any(entries):
        return []
    return [_unquote_string(entry) for entry in entries]


def _unquote_string(token: str) -> str:
    """Unquote a string by Netica's escape rules. Any other token is returned unchanged."""
    if not token.startswith('"'):
        return token
    return _ESCAPE_SEQUENCE.sub(_decode_escape_sequence, token[1:-1])


def _decode_escape_sequence(match: re.Match[str]) -> str:
    if match["bytes"]:
        return bytes.fromhex(match["bytes"].replace("\\", "")).decode(errors="replace")
    character = match["character"] or ""  # A line continuation has none.
    return _ESCAPED_CHARACTERS.get(character, character)
