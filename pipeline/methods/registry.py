"""The methods, by the name that `params.yaml` gives them, and loading what they trained."""

from pathlib import Path
from typing import Any, NamedTuple

from torch import nn

from pipeline.config import look_up, parse
from pipeline.methods import best, losses
from pipeline.methods.baselines import maml, meta_lstm, mn_fce, siamese, statistician
from pipeline.methods.method import Method
from pipeline.models.store import Card, read_model

METHODS: dict[str, type[Method]] = {
    "pn": losses.Prototypical,
    "pn_unit": losses.UnitPrototypical,
    "pn_m": losses.PrototypicalMargin,
    "mn": losses.Matching,
    "mn_m": losses.MatchingMargin,
    "best": best.Best,
    # Each of these has a file of its own name, on which its stages depend.
    "siamese": siamese.Siamese,
    "mn_fce": mn_fce.FullContextMatching,
    "statistician": statistician.Statistician,
    "maml": maml.Maml,
    "meta_lstm": meta_lstm.MetaLstm,
}


class Model(NamedTuple):
    network: nn.Module
    method: Method
    card: Card


def build_method(name: str, settings: dict[str, Any], at: str = "") -> Method:
    """`at` is the key that holds the settings."""
    return parse(look_up("method", name, METHODS, at), settings, at)


def load_model(path: str | Path) -> Model:
    """From its file alone, on the CPU and in evaluation mode."""
    weights, card = read_model(path)
    method = build_method(card.method, card.settings)
    network = method.network(card.architecture, card.preprocessing)
    network.load_state_dict(weights)
    return Model(network.eval(), method, card)
