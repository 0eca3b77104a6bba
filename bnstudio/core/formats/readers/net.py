"""Reader of Hugin's .net, and of its classes (.oobn), whose instances become submodels.

CPT order: the child varies fastest and the first parent slowest, and the nesting of parentheses is
ignored. Each row is normalised, as in Hugin.

Not supported: classes in other files; a potential with several children; function nodes that
depend on other nodes' posteriors; tables other than data, model and experience (such as fading);
and limited-memory decisions, since each decision here knows all that the earlier ones did.
"""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import ParseError
from bnstudio.core.formats import identifiers
from bnstudio.core.formats.block_parser import Block, parse_block
from bnstudio.core.formats.importer import tables
from bnstudio.core.formats.importer.equation_dialects import HUGIN_DIALECT
from bnstudio.core.formats.importer.equations import (
    MAX_QUOTED_LENGTH,
    Equation,
    reconcile_equation_with_cpt,
)
from bnstudio.core.formats.importer.parsed_network import (
    PLACEHOLDER_STATES,
    DefinitionBuilder,
    ParsedFamily,
    ParsedNetwork,
    ParsedNode,
    ParsedNodeKind,
    Point,
)
from bnstudio.core.formats.importer.project_builder import build_project
from bnstudio.core.formats.scanner import (
    PERCENT_COMMENTS,
    STRING_PATTERN,
    Scanner,
    split_tokens,
    unquote_string,
)
from bnstudio.core.model.definitions.base import Definition, FamilyDomains
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.formula.linear import parse_linear_gaussian
from bnstudio.core.model.definitions.formula.parser import quote_state_name
from bnstudio.core.model.scale import Scale
from bnstudio.core.model.variable_ref import VariableRef
from bnstudio.core.project.project import Project
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import make_unique_name

_INSTANCE_HEADING = re.compile(
    r"instance\s+(?P<name>\w+)\s*:\s*(?P<class_name>\w+)\s*"
    r"(?:\((?P<inputs>[^;]*)(?:;(?P<outputs>.*))?\))?",
    re.DOTALL,
)
_NORMAL_CALL = re.compile(r"normal\s*\((?:[^()]++|\([^()]*+\))*+\)", re.IGNORECASE)
_EXPRESSION_TOKEN = re.compile(rf'{STRING_PATTERN}|[^"(),]+|.', re.DOTALL)

_KIND_BY_KEYWORDS: dict[str, ParsedNodeKind] = {
    "node": "chance",
    "discrete node": "chance",
    "discrete function": "chance",
    "continuous node": "continuous",
    "decision": "decision",
    "discrete decision": "decision",
    "utility": "utility",
    "function": "equation",
}
_KNOWN_NODE_FIELDS = frozenset({
    "inputs", "label", "name", "node_size", "outputs", "position", "state_values", "states",
    "subtype", identifiers.NAME_MAPPING_PROPERTY,
})  # fmt: skip
_KNOWN_POTENTIAL_FIELDS = frozenset(
    {"data", "experience", "model_data", "model_nodes", "samples_per_interval"}
)

_MAX_INSTANCE_DEPTH = 50
_MAX_INSTANCE_COUNT = 20_000
_MIN_SLICE_COUNT = 2
_MAX_SLICE_COUNT_DIGITS = 6
_MAX_EXPERIENCE_COUNT = 1e300
# A row whose sum is this close to 1 is not rescaled, so that its values stay exactly as written.
_NORMALISATION_TOLERANCE = 1e-14


def parse_project(text: str) -> Project:
    """Parse the text of a .net or .oobn file."""
    scanner = Scanner(text, PERCENT_COMMENTS)
    root = Block("", 0)
    while scanner.peek_token():
        root.children.append(parse_block(scanner))

    classes = {block.heading_words[-1]: block for block in root.find_children("class")}
    top_level_names = _find_top_level_classes(classes)
    if classes:
        body = classes[(top_level_names or list(classes))[-1]]
        header = body
    else:
        body = root
        header = next(iter(root.find_children("net")), root)

    parsed = _parse_header(header, scanner)
    for name in sorted(top_level_names[:-1]):
        parsed.add_omission_warning(f"the class {name!r}, which the last one does not use")

    instance = _ClassInstance(parsed, classes, body)
    instance.declare_nodes()
    instance.define_nodes({})
    if sum(node.kind == "decision" for node in parsed.nodes.values()) > 1:
        parsed.add_warning(
            "Here each decision knows all that the earlier ones did, even where Hugin would need "
            "an arc for that"
        )
    return build_project(parsed)


def _find_top_level_classes(classes: Mapping[str, Block]) -> list[str]:
    """Return the names of the classes that no class instantiates, in file order."""
    instantiated_names: set[str] = set()
    for class_block in classes.values():
        for instance_block in class_block.find_children("instance"):
            instantiated_names.update(instance_block.heading_words[2:3])
    return [name for name in classes if name not in instantiated_names]


def _parse_header(header: Block, scanner: Scanner) -> ParsedNetwork:
    """Return an empty network with the attributes of a `net` or `class` block."""
    name = _read_string(header, "name") or "".join(header.heading_words[1:])
    parsed = ParsedNetwork(scanner.get_line_number, name, _read_string(header, "HR_Desc"))
    slice_count_text = _read_string(header, "HR_DBN_Num_Slices")
    if slice_count_text.isdecimal():
        slice_count = int(slice_count_text[:_MAX_SLICE_COUNT_DIGITS])
        parsed.slice_count = max(slice_count, _MIN_SLICE_COUNT)
    return parsed


class _NestedInstance(NamedTuple):
    """An instance, with the (formal, actual) identifier pairs that bind its input nodes."""

    instance: _ClassInstance
    input_bindings: list[tuple[str, str]]
    source_position: int


class _ClassInstance:
    """One instance of a Hugin class, which adds the class's nodes to `parsed`.

    A file without classes is one such instance. Potentials and bindings may refer forwards, so
    `declare_nodes` must run on the whole tree of instances before `define_nodes`.

    Parameters
    ----------
    body
        The block whose children are the nodes, potentials and nested instances.
    prefix
        The path that precedes each node's identifier in its name, such as 'Outer.Inner.'.
    bound_inputs
        The identifiers of the input nodes that the enclosing instance replaces with its own.
    """

    def __init__(
        self,
        parsed: ParsedNetwork,
        classes: Mapping[str, Block],
        body: Block,
        *,
        prefix: str = "",
        submodel: str = "",
        depth: int = 0,
        bound_inputs: frozenset[str] = frozenset(),
    ) -> None:
        self._parsed = parsed
        self._classes = classes
        self._body = body
        self._prefix = prefix
        self._submodel = submodel
        self._depth = depth
        self._bound_inputs = bound_inputs
        self._names_by_identifier: dict[str, str] = {}
        self._nested_instances: list[_NestedInstance] = []
        self._lagged_names_by_clone: dict[str, str] = {}
        self._function_names: set[str] = set()

    def declare_nodes(self) -> None:
        """Add the nodes of this instance and of the nested ones, without their families."""
        for block in self._body.children:
            if block.keyword in ("net", "potential", "temporal"):
                continue
            with self._parsed.locate_errors(block.source_position):
                if block.keyword == "instance":
                    self._declare_instance(block)
                elif block.heading_words[-1] not in self._bound_inputs:
                    self._declare_node(block)
        for block in self._body.find_children("temporal"):
            self._declare_temporal_clone(block)

    def define_nodes(self, input_names: Mapping[str, str]) -> None:
        """Read the potentials. `input_names` gives the node that replaces each bound input."""
        self._names_by_identifier |= input_names
        for instance, bindings, position in self._nested_instances:
            instance.define_nodes(
                {formal: self._get_node(actual, position).name for formal, actual in bindings}
            )
        for block in self._body.find_children("potential"):
            with self._parsed.locate_errors(block.source_position):
                self._read_potential(block)

    def _get_node_name(self, identifier: str) -> str:
        return self._names_by_identifier.get(identifier, identifier)

    def _get_node(self, identifier: str, source_position: int) -> ParsedNode:
        return self._parsed.get_node(self._get_node_name(identifier), source_position)

    def _declare_instance(self, block: Block) -> None:
        heading = _INSTANCE_HEADING.fullmatch(block.heading)
        if not heading:
            raise ParseError("Write an instance as: instance Name : Class (inputs; outputs)")
        class_name = heading["class_name"]
        if class_name not in self._classes:
            raise ParseError(
                f"The class {class_name!r} is not in this file. Save the model from Hugin with all "
                "its classes."
            )
        if self._depth > _MAX_INSTANCE_DEPTH or len(self._parsed.submodels) > _MAX_INSTANCE_COUNT:
            raise ParseError("The classes are nested too deeply, or have too many instances.")

        title = _read_string(block, "label") or heading["name"]
        input_bindings = _parse_bindings(heading["inputs"])
        instance = _ClassInstance(
            self._parsed,
            self._classes,
            self._classes[class_name],
            prefix=f"{self._prefix}{heading['name']}.",
            submodel=self._parsed.add_submodel(title, self._submodel, _read_centre(block)),
            depth=self._depth + 1,
            bound_inputs=frozenset(formal for formal, _ in input_bindings),
        )
        instance.declare_nodes()

        self._nested_instances.append(
            _NestedInstance(instance, input_bindings, block.source_position)
        )
        for alias, output in _parse_bindings(heading["outputs"]):
            self._names_by_identifier[alias] = instance._get_node_name(output)

    def _declare_node(self, block: Block) -> None:
        *keywords, identifier = block.heading_words
        kind = _KIND_BY_KEYWORDS.get(" ".join(keywords))
        if kind is None:
            raise ParseError(f"Expected a node or a potential, but found {block.heading[:40]!r}.")

        node = ParsedNode(
            self._prefix + identifier,
            block.source_position,
            kind,
            title=_read_string(block, "label"),
            notes=_read_string(block, "HR_Desc"),
            centre=_read_centre(block),
            submodel=self._submodel,
            name_mapping=_read_string(block, identifiers.NAME_MAPPING_PROPERTY),
        )
        self._parsed.add_node(node)
        self._names_by_identifier[identifier] = node.name
        if "function" in keywords:
            self._function_names.add(node.name)

        # Other attributes that start with HR are the settings of Hugin's own window.
        for key in block.fields:
            if key.startswith("HR_State_"):
                if description := _read_string(block, key):
                    node.add_note(f"State {key.removeprefix('HR_State_')}: {description}")
            elif key not in _KNOWN_NODE_FIELDS and not key.startswith("HR"):
                self._parsed.add_omission_warning(f"the attribute {key!r}", node.name)

        if kind in ("chance", "decision"):
            node.scale = _read_scale(block)
            _read_states(block, node, self._parsed)

    def _declare_temporal_clone(self, block: Block) -> None:
        """Add a clone, which is its master node in the previous slice, as a node before slice 0."""
        master = self._get_node(block.heading_words[-1], block.source_position)
        identifier = block.heading_words[1]
        clone = ParsedNode(
            self._prefix + identifier,
            block.source_position,
            master.kind,
            master.states,
            master.scale,
            temporal_type="before",
            centre=_read_centre(block),
            submodel=self._submodel,
        )
        self._parsed.add_node(clone)
        self._names_by_identifier[identifier] = clone.name
        lagged_name = VariableRef(master.name, lag=1).format_name(self._parsed.nodes)
        self._lagged_names_by_clone[clone.name] = lagged_name

    def _read_potential(self, block: Block) -> None:
        child, *parents = block.heading_words[1:] or [""]
        if parents and not re.search(r"\(\s*\w+\s*\|", block.heading):
            raise ParseError("A potential must be for one node.")
        if child in self._bound_inputs:
            return

        node = self._get_node(child, block.source_position)
        names = {parent: self._get_node(parent, block.source_position).name for parent in parents}
        node.family = self._read_family(block, node, parents, names)

        # After the first slice, each temporal clone among the parents is its master at lag 1.
        lagged_names = {
            parent: self._lagged_names_by_clone.get(name, name) for parent, name in names.items()
        }
        if lagged_names != names and node.temporal_type != "before":
            node.transition_families = {1: self._read_family(block, node, parents, lagged_names)}

        for key in sorted(block.fields.keys() - _KNOWN_POTENTIAL_FIELDS):
            self._parsed.add_omission_warning(f"the table {key!r}", node.name)

    def _read_family(
        self, block: Block, node: ParsedNode, parents: list[str], parent_names: Mapping[str, str]
    ) -> ParsedFamily:
        """Read a potential. `parent_names` maps the identifiers `parents` to node names."""
        return ParsedFamily(
            [parent_names[parent] for parent in parents],
            self._create_builder(block, node, parent_names),
            block.field_positions.get("data", block.source_position),
        )

    def _create_builder(
        self, block: Block, node: ParsedNode, parent_names: Mapping[str, str]
    ) -> DefinitionBuilder | None:
        """Return the builder for a potential's table (`data`), its model, or both."""
        data = block.fields.get("data", "")
        if node.kind == "decision":
            return None
        if node.kind == "continuous":
            return partial(_build_linear_gaussian, data, parent_names) if data else None

        expressions = _split_expressions(block.fields.get("model_data", ""))
        equation = self._read_model(block, expressions, parent_names)
        if expressions and not equation:
            if not data:
                reason = "Its model lacks an expression for some of its rows."
                return tables.create_unsupported_builder(reason)
            self._parsed.add_omission_warning(
                "an incomplete model, beside a complete table", node.name
            )

        is_function = node.name in self._function_names
        if is_function and (not equation or self._depends_on_posteriors(parent_names)):
            node.kind = "chance"
            node.states = node.states or PLACEHOLDER_STATES
            model_text = " ".join(expressions)[:MAX_QUOTED_LENGTH]
            reason = f"It is a function of other nodes' beliefs: {model_text}"
            return tables.create_unsupported_builder(reason)

        if not data.strip("() \t\n") or node.kind == "equation":
            return equation
        table_builder = partial(_build_table, data, block.fields.get("experience", ""))
        if equation:
            return reconcile_equation_with_cpt(equation, table_builder, node, self._parsed)
        return table_builder

    def _read_model(
        self, block: Block, expressions: list[str], parent_names: Mapping[str, str]
    ) -> Equation | None:
        """Return the model, if it has one expression for each configuration of `model_nodes`."""
        model_states = {
            identifier: self._get_node(identifier, block.source_position).states
            for identifier in split_tokens(block.fields.get("model_nodes", ""))
        }
        configuration_count = math.prod(len(states) for states in model_states.values())
        if not expressions or len(expressions) != configuration_count:
            return None
        return Equation(_join_expressions(expressions, model_states), HUGIN_DIALECT, parent_names)

    def _depends_on_posteriors(self, parent_names: Mapping[str, str]) -> bool:
        """Return whether a function node has a parent that is not a real-valued function node."""
        return any(
            name not in self._function_names or self._parsed.nodes[name].states
            for name in parent_names.values()
        )


def _read_string(block: Block, key: str) -> str:
    """Return the concatenated words and strings of a field, or '' if it is absent."""
    return "".join(unquote_string(token) for token in split_tokens(block.fields.get(key, "")))


def _read_centre(block: Block) -> Point | None:
    point = tables.parse_point(block.fields.get("position", ""))
    if point is None:
        return None
    x, y = point
    return x, -y  # Hugin's y axis points upwards.


def _read_scale(block: Block) -> Scale | None:
    values = tables.parse_numbers(block.fields.get("state_values", ""), "the values").tolist()
    subtype = block.fields.get("subtype")
    if values and subtype == "interval":
        return Scale(tuple(itertools.pairwise(values)))
    if values and subtype == "number":
        return Scale.from_values(values)
    return None


def _read_states(block: Block, node: ParsedNode, parsed: ParsedNetwork) -> None:
    """Set the node's states to unique, non-empty names. Its scale must already be set."""
    tokens = split_tokens(block.fields.get("states", ""))
    labels = [unquote_string(token).strip() for token in tokens]
    if not labels or not all(labels):
        if node.scale:
            labels = list(node.scale.format_state_names())
        elif block.fields.get("subtype") == "boolean":
            labels = ["false", "true"]

    states: dict[str, None] = {}  # An ordered set.
    for index, label in enumerate(labels):
        states[make_unique_name(label or f"state {index}", states)] = None
    node.states = list(states)
    if node.states != labels:
        parsed.add_warning("Empty or duplicate state names were replaced", node.name)


def _parse_bindings(text: str | None) -> list[tuple[str, str]]:
    """Parse `a = b, c = d` into pairs of identifiers."""
    return re.findall(r"(\w+)\s*=\s*(\w+)", text or "")


def _split_expressions(text: str) -> list[str]:
    """Split a list in parentheses at its top-level commas, dropping empty entries."""
    expressions = [""]
    depth = 0
    for token in _EXPRESSION_TOKEN.findall(text.strip()[1:-1]):
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1

        if token == "," and depth == 0:
            expressions.append("")
        else:
            expressions[-1] += token
    return [" ".join(expression.split()) for expression in expressions if expression.strip()]


def _join_expressions(expressions: list[str], model_states: Mapping[str, Sequence[str]]) -> str:
    """Join one expression for each configuration of the model nodes into a `? :` chain."""
    comparisons_by_node = [
        [f"{identifier} == {quote_state_name(state)}" for state in states]
        for identifier, states in model_states.items()
    ]
    configurations = itertools.product(*comparisons_by_node)
    branches = [
        f"{' && '.join(comparisons)} ? ({expression}) : "
        for comparisons, expression in zip(configurations, expressions[:-1], strict=False)
    ]
    return "".join(branches) + expressions[-1]


def _build_table(data: str, experience: str, domains: FamilyDomains) -> Definition | FloatArray:
    """Return utilities or normalised CPT rows, as a CPT if `experience` has a count for each."""
    rows = tables.create_table_builder(data)(domains)
    if isinstance(rows, Definition):  # A utility table.
        return rows

    row_sums = rows.sum(axis=1, keepdims=True)
    needs_scaling = (row_sums > 0) & (np.abs(row_sums - 1) > _NORMALISATION_TOLERANCE)
    np.divide(rows, row_sums, out=rows, where=needs_scaling)

    counts = tables.parse_numbers(experience, "the experience")
    if len(counts) != len(rows) or not np.isfinite(counts).all():
        return rows
    return CPT(rows.reshape(domains.shape), counts.clip(0, _MAX_EXPERIENCE_COUNT))


def _build_linear_gaussian(
    data: str, parent_names: Mapping[str, str], domains: FamilyDomains
) -> Definition:
    """Parse one `normal(mean, variance)` for each configuration of the discrete parents."""
    formula_texts = [
        Equation(call, HUGIN_DIALECT, parent_names).to_formula_text(domains)
        for call in _NORMAL_CALL.findall(data)
    ]
    row_count = math.prod(domains.shape[:-1])
    if len(formula_texts) != row_count:
        raise ParseError(
            f"{domains.child.name!r} needs {row_count:,} of normal(mean, variance), but has "
            f"{len(formula_texts):,}."
        )
    return parse_linear_gaussian(formula_texts, domains)
