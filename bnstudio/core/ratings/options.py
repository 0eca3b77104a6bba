"""The titles of the recommender methods, which can be imported without their kernels."""

from bnstudio.core.learning.options import RatingsOptions
from bnstudio.core.utils.options import get_option_fields

RECOMMENDER_TITLES = get_option_fields(RatingsOptions)["method"].choices
