"""Choosing the feature templates that a tagger is trained with."""

from collections.abc import Mapping

from bnstudio.core.tagging.options import TaggingConfig
from bnstudio.core.tagging.templates import (
    DEFAULT_GROUP,
    TemplateSet,
    parse_templates,
    read_template_text,
)
from bnstudio.core.utils.path_types import PathLike

_DEFAULT_PRESET = "default"


def load_feature_templates(
    config: TaggingConfig,
    source: PathLike | None = None,
    penalty: float | Mapping[str, float] | None = None,
) -> TemplateSet:
    """Return the feature templates to train with.

    Parameters
    ----------
    source
        A preset's name or a file. If None, the templates saved in `config` are used, or else the
        default preset.
    penalty
        L2 penalties that override those in the templates: a value by template group, or a single
        value for the groups that have none of their own.
    """
    if source:
        text = read_template_text(source)
    else:
        text = config.templates or read_template_text(_DEFAULT_PRESET)
    templates = parse_templates(text)

    if penalty is None:
        return templates
    if isinstance(penalty, Mapping):
        return templates.with_penalties(penalty)
    return templates.with_penalties({DEFAULT_GROUP: penalty})
