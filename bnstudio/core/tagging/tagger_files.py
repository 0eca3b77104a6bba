"""The .bntag file format: a NumPy .npz archive of plain arrays, one of which is a JSON header.

The JSON keys of `_Header` and the member names in `_DTYPES_BY_MEMBER` are a released format.
"""

import io
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from bnstudio.core.errors import BnError, FileError
from bnstudio.core.tagging.column_imputation import ImputationTables
from bnstudio.core.tagging.corpus import WORD_COLUMN
from bnstudio.core.tagging.feature_kernels import Int32Array
from bnstudio.core.tagging.features import AttributeEncoder, FeatureIndex, collect_column_transforms
from bnstudio.core.tagging.objective import LinearChainCRF
from bnstudio.core.tagging.options import TAGGER_SUFFIX, Tag, TaggingConfig
from bnstudio.core.tagging.schemes import TagScheme
from bnstudio.core.tagging.tagger import Tagger
from bnstudio.core.tagging.templates import FeatureTemplate, parse_template_terms
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.file_io import open_input, write_bytes
from bnstudio.core.utils.formatting import format_byte_size
from bnstudio.core.utils.path_types import PathLike

FORMAT_VERSION = 1

_MAX_ABSOLUTE_WEIGHT = 1e9


class _VersionHeader(msgspec.Struct):
    """The part of the header that every version of the format has."""

    format: int


class _Header(_VersionHeader):
    tags: tuple[Tag, ...]
    templates: list[tuple[str, str]]  # The text and the group of each template.
    vocabularies: dict[str, list[str]] = msgspec.field(name="values")
    input_columns: tuple[str, ...] = msgspec.field(name="inputs")
    imputation_tables: dict[str, ImputationTables] = msgspec.field(name="guesses")
    tag_column: str


class _Arrays(NamedTuple):
    attribute_keys: IntArray
    weight_offsets: IntArray
    weight_tags: Int32Array
    weights: FloatArray
    transition_scores: FloatArray


# The name in the archive and the type of each field of `_Arrays`, in order.
_DTYPES_BY_MEMBER = {
    "keys": np.int64,
    "weight_starts": np.int64,
    "weight_tags": np.int32,
    "weights": np.float64,
    "steps": np.float64,
}


def save_tagger(tagger: Tagger, path: PathLike) -> None:
    """Write a tagger to a .bntag file.

    Parameters
    ----------
    tagger
        The tagger to write.
    path
        The output file. An existing file is replaced only if it has the extension .bntag, is empty
        or holds a tagger.

    Raises
    ------
    FileError
        If `path` is a file of another kind, or cannot be written.
    """
    if not _is_replaceable(Path(path)):
        raise FileError(
            path, "This file is not a tagger, so it was not replaced. Use the extension .bntag."
        )
    write_bytes(path, serialise_tagger(tagger))


def serialise_tagger(tagger: Tagger) -> bytes:
    """Return the content of the tagger's .bntag file."""
    feature_index = tagger.model.feature_index
    encoder = feature_index.encoder
    header = _Header(
        format=FORMAT_VERSION,
        tags=tagger.tags,
        templates=[(str(template), template.group) for template in encoder.templates],
        vocabularies={
            str(transform): list(values) for transform, values in encoder.vocabularies.items()
        },
        input_columns=tagger.input_columns,
        imputation_tables=dict(tagger.imputation_tables),
        tag_column=tagger.tag_column,
    )
    arrays = _Arrays(
        feature_index.attribute_keys,
        feature_index.weight_offsets,
        feature_index.weight_tags,
        tagger.model.weights,
        tagger.transitions,
    )

    header_bytes = np.frombuffer(msgspec.json.encode(header), np.uint8)
    members: dict[str, Any] = dict(zip(_DTYPES_BY_MEMBER, arrays, strict=True))
    buffer = io.BytesIO()
    np.savez(buffer, header=header_bytes, **members)
    return buffer.getvalue()


def load_tagger(path: PathLike) -> Tagger:
    """Read a tagger from a .bntag file. Loading never runs code from the file.

    Parameters
    ----------
    path
        A file that `save_tagger` wrote.

    Returns
    -------
    Tagger
        The tagger, which gives the same results as the one that was saved.

    Raises
    ------
    FileError
        If the file cannot be read, is not a tagger, is damaged, exceeds the size limit or has a
        newer format.
    """
    with open_input(path) as file:
        buffer = io.BytesIO(file.read(limits.MAX_TAGGER_BYTES + 1))
    try:
        header, arrays = _read_archive(buffer, path)
        return _build_tagger(header, arrays)
    except FileError:
        raise
    except Exception as error:  # On damaged input, zipfile and NumPy raise almost any exception.
        raise FileError(
            path, "This is not a bnstudio tagger, or it is damaged. Train it again."
        ) from error


def load_linked_tagger(config: TaggingConfig) -> Tagger:
    """Read the tagger that a project links to."""
    if not config.tagger:
        raise BnError("The project has no tagger. Train or open one in the Tagging workspace.")
    return load_tagger(config.tagger)


def _is_replaceable(path: Path) -> bool:
    if path.suffix.lower() == TAGGER_SUFFIX or not path.is_file() or path.stat().st_size == 0:
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return "header.npy" in archive.namelist()
    except OSError, zipfile.BadZipFile:
        return False


def _read_archive(buffer: io.BytesIO, path: PathLike) -> tuple[_Header, _Arrays]:
    """Decode an archive, after checking its size and version. `path` is for error messages."""
    uncompressed_size = sum(member.file_size for member in zipfile.ZipFile(buffer).infolist())
    if uncompressed_size > limits.MAX_TAGGER_BYTES:
        size_limit = format_byte_size(limits.MAX_TAGGER_BYTES)
        raise FileError(path, f"Its uncompressed size exceeds the limit, {size_limit}.")

    buffer.seek(0)
    archive = np.load(buffer, allow_pickle=False)
    header_json = archive["header"].tobytes()
    version = msgspec.json.decode(header_json, type=_VersionHeader).format
    if version > FORMAT_VERSION:
        raise FileError(
            path,
            f"This tagger has format {version}, and this bnstudio reads format {FORMAT_VERSION}. "
            "Update bnstudio.",
        )

    header = msgspec.json.decode(header_json, type=_Header)
    arrays = [
        archive[name].astype(dtype, order="C", casting="equiv")  # Only the byte order may differ.
        for name, dtype in _DTYPES_BY_MEMBER.items()
    ]
    return header, _Arrays(*arrays)


def _build_tagger(header: _Header, arrays: _Arrays) -> Tagger:
    templates = [
        FeatureTemplate(parse_template_terms(text), group) for text, group in header.templates
    ]
    vocabularies = {
        transform: header.vocabularies[str(transform)]
        for transform in collect_column_transforms(templates)
    }
    encoder = AttributeEncoder(templates, vocabularies)
    tag_count = len(header.tags)
    limits.check_tagger_size(tag_count, 0)
    transition_mask = TagScheme.from_tags(header.tags).build_transition_mask(header.tags)

    _validate_header(header, encoder)
    _validate_arrays(arrays, encoder, transition_mask)

    feature_index = FeatureIndex(
        encoder, arrays.attribute_keys, arrays.weight_offsets, arrays.weight_tags, tag_count
    )
    transition_scores = np.where(transition_mask, arrays.transition_scores, -np.inf)
    model = LinearChainCRF(feature_index, arrays.weights, transition_scores)
    return Tagger(
        header.tags, model, header.input_columns, header.imputation_tables, header.tag_column
    )


def _validate_header(header: _Header, encoder: AttributeEncoder) -> None:
    if header.imputation_tables.keys() != set(encoder.column_names) - {WORD_COLUMN}:
        raise ValueError("The imputation tables do not match the columns that the templates read.")
    if header.input_columns[0] != WORD_COLUMN:
        raise ValueError("The first input column is not the word column.")


def _validate_arrays(
    arrays: _Arrays, encoder: AttributeEncoder, transition_mask: BoolArray
) -> None:
    """Check every shape and index, since the kernels do not check bounds."""
    keys, offsets, weight_tags, weights, transition_scores = arrays
    tag_count = len(transition_mask) - 1

    has_consistent_shapes = (
        keys.ndim == weights.ndim == 1
        and offsets.shape == (len(keys) + 1,)
        and weight_tags.shape == weights.shape
        and transition_scores.shape == transition_mask.shape
    )
    if not has_consistent_shapes:
        raise ValueError("The shapes of the arrays are inconsistent.")
    if keys.min() < 0 or keys.max() >= encoder.key_offsets[-1]:
        raise ValueError("An attribute key is out of range.")
    if offsets[0] != 0 or offsets[-1] != len(weights) or (offsets[1:] <= offsets[:-1]).any():
        raise ValueError("The weight offsets do not partition the weights.")
    if weight_tags.min() < 0 or weight_tags.max() >= tag_count:
        raise ValueError("A tag code is out of range.")

    parameters = np.append(weights, transition_scores[transition_mask])
    if not (np.abs(parameters) < _MAX_ABSOLUTE_WEIGHT).all():
        raise ValueError("A weight is too large, or is NaN.")
