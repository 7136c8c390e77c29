"""Each cell against its equations, worked in scalars."""

from math import exp, tanh

import pytest
import torch

from predictors.neural import Recipe
from predictors.neural.networks import build_network

INPUTS = (0.5, -1.0, 0.25)


def sigmoid(value):
    return 1 / (1 + exp(-value))


def output_of(recipe, weights):
    network = build_network(recipe, 1, 1, seed=0).double()
    weights |= {"output.weight": [[2.0]], "output.bias": [0.1]}
    network.load_state_dict({name: torch.tensor(value, dtype=torch.float64) for name, value in weights.items()})
    return network(torch.tensor(INPUTS, dtype=torch.float64).reshape(1, 3, 1)).item()


def test_feedforward():
    weights = {"layers.0.weight": [[0.3, 0.2, -0.4]], "layers.0.bias": [0.05]}
    by_hand = 2 * tanh(0.15 - 0.2 - 0.1 + 0.05) + 0.1
    assert output_of(Recipe("feedforward", hidden=1, steps=3), weights) == pytest.approx(by_hand)


def test_elman_feeds_its_hidden_layer_back_one_step_late():
    weights = {"weight_ih_l0": [[0.8]], "weight_hh_l0": [[-0.5]], "bias_ih_l0": [0.1], "bias_hh_l0": [0.0]}
    third = tanh(0.2 + 0.1 - 0.5 * tanh(-0.8 + 0.1 - 0.5 * tanh(0.4 + 0.1)))
    weights = {f"cells.{name}": value for name, value in weights.items()}
    assert output_of(Recipe("elman", hidden=1), weights) == pytest.approx(2 * third + 0.1)


def test_lstm():
    h = c = 0.0
    for x in INPUTS:
        c = sigmoid(0.2 * x - 0.6 * h + 0.5) * c + sigmoid(0.1 * x + 0.5 * h + 0.3) * tanh(0.9 * x + 0.7 * h)
        h = sigmoid(0.4 * x + 0.8 * h - 0.2) * tanh(c)
    weights = {
        "cells.weight_ih_l0": [[0.1], [0.2], [0.9], [0.4]],
        "cells.weight_hh_l0": [[0.5], [-0.6], [0.7], [0.8]],
        "cells.bias_ih_l0": [0.3, 0.5, 0.0, -0.2],
        "cells.bias_hh_l0": [0.0] * 4,
    }
    assert output_of(Recipe("lstm", hidden=1), weights) == pytest.approx(2 * h + 0.1)


@pytest.mark.parametrize(("xi_c", "xi_f", "xi_i"), [(0.5, 0.96, 0.04), (1.0, 0.3, 0.7)])
def test_binary_lstm_follows_equations_7_to_16(xi_c, xi_f, xi_i):
    h = p = c = 0.0
    for x in INPUTS:
        h_dot = h + xi_c * c
        i_p = sigmoid(0.5 * h_dot + 0.1 * x + 0.3)
        f_p = sigmoid(-0.6 * h_dot + 0.2 * x + 0.5)
        h_tilde = tanh(0.7 * h_dot + 0.9 * x)
        i_c = xi_i * sigmoid(1.1 * h_dot - 0.4)
        f_c = xi_f * sigmoid(-1.3 * h_dot + 0.6)
        o = sigmoid(0.8 * h_dot - 0.2)
        p = f_p * p + i_p * h_tilde
        c = f_c * c + i_c * h_tilde
        h = o * tanh(p - c)
    weights = {
        "layers.0.from_input": [[0.9, 0.1, 0.2]],
        "layers.0.from_state": [[0.7, 0.5, -0.6, 1.1, -1.3, 0.8]],
        "layers.0.bias": [0.3, 0.5, -0.4, 0.6, -0.2],
    }
    recipe = Recipe("binary-lstm", hidden=1, trend_feedback=xi_c, trend_forget=xi_f, trend_input=xi_i)
    assert output_of(recipe, weights) == pytest.approx(2 * h + 0.1, rel=1e-12)


@pytest.mark.parametrize("network", ["feedforward", "elman", "lstm", "binary-lstm"])
def test_every_layer_of_a_deep_network_counts_and_torchs_generator_is_untouched(network):
    state = torch.get_rng_state()
    built = build_network(Recipe(network, hidden=4, layers=3, steps=5), 2, 3, seed=1)
    assert torch.equal(state, torch.get_rng_state())
    built(torch.ones(7, 5, 2)).sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in built.parameters())


def test_nguyen_widrow_weights_have_one_length_over_inputs_and_context_and_evenly_spread_biases():
    cells = build_network(Recipe("elman", hidden=15, start="nguyen-widrow"), 5, 1, seed=0).cells.requires_grad_(False)
    size = 1.4 * 15 ** (1 / 20)
    assert torch.cat([cells.weight_ih_l0, cells.weight_hh_l0], dim=1).norm(dim=1).tolist() == pytest.approx([size] * 15)
    spaced = [abs(unit - 7) / 7 * size for unit in range(15)]
    assert (cells.bias_ih_l0 + cells.bias_hh_l0).abs().tolist() == pytest.approx(spaced, abs=1e-6)
