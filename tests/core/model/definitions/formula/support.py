"""Constants and helpers that the formula tests share."""

import math

import bnstudio as bn

Y_BIN_EDGES = [-math.inf, 0, 1, 2, 4, 8, math.inf]


def query_y_probability(network):
    return bn.Engine(network).query()["Y"]["yes"]
