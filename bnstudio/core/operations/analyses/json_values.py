"""JSON representations that several analyses share."""

from bnstudio.core.operations.analyses.base import JsonObject
lazy from bnstudio.core.analysis.parameters import Parameter, ParameterRow


def encode_row(row: ParameterRow) -> JsonObject:
    """Return the JSON object that identifies a CPT row."""
    return {"node": row.node, "row": row.number, "given": row.given}


def encode_parameter(parameter: Parameter) -> JsonObject:
    """Return the JSON object that identifies a parameter and gives its value."""
    return {**encode_row(parameter.row), "state": parameter.state, "value": parameter.value}
