"""A user's Stable-Baselines3 `.zip`, read without running anything in it.

Its `load` unpickles. Here the weights go through torch's tensors-only reader, and the network's
layout is worked out from their names and from the plain-text part of the archive's `data`. What
cannot be played just as `predict` plays it is refused.
"""

import base64
import io
import json
import math
import pickletools
import re
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.networks.architecture import Architecture, Network
from agents.networks.features import PLANES, boards_in
from agents.networks.files import require_safe_torch, require_shapes
from agents.networks.operations import Floats
from othello_env._runtime.files import Tensors
from othello_env._runtime.release import install_command
from othello_env._runtime.threads import one_blas_thread
from othello_env.errors import InputError, excerpt
from othello_env.game.boards import Boards, masks_of, observations_of
from othello_env.game.squares import SIZES, board_name

MAX_MEMBER_BYTES = 2**30
_OWN = "features_extractor.network.stored."
_FEATURES = "<class 'agents.networks.sb3_features.OthelloFeatures'>"
# The modules of the policies whose code is known here, and whether they train with masks.
_POLICIES = {
    "agents.training.sb3_policy": True,
    "sb3_contrib.common.maskable.policies": True,
    "stable_baselines3.common.policies": False,
    "stable_baselines3.dqn.policies": False,
}
_REMEDY = (
    "If you trust the file, load it with Stable-Baselines3 in a module of your own, and name "
    "that as python:MODULE:NAME."
)
_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "LeakyReLU": lambda x: np.maximum(x, 0.01 * x),
    "ELU": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "SiLU": lambda x: x * (1 + np.tanh(x / 2)) / 2,
}
Inputs = Callable[[Boards, int], NDArray[Any]]  # given the boards and their size

_OUR_DICT = re.compile(
    r"\{'action_mask': Box\([^{}]*\((17|37|65),\)[^{}]*'observations': Box\([^:]*\)\}"
)


@dataclass(frozen=True)
class PlainMlp:
    """The actor of an `MlpPolicy`, with its critic; or DQN's Q-network, which has none."""

    layers: list[tuple[Floats, Floats]]
    activation: str
    inputs: Inputs
    size: int = 8
    critic: "PlainMlp | None" = None
    trained_with_masks: bool = True

    def logits(self, boards: Boards) -> Floats:
        """The last layer's outputs: for the actor, the logits of the actions, (N, actions)."""
        shown = self.inputs(boards, self.size)
        values = shown.reshape(len(boards), self.layers[0][0].shape[1]).astype(np.float32)
        with one_blas_thread:
            for index, (weight, bias) in enumerate(self.layers):
                values = _ACTIVATIONS[self.activation](values) if index else values
                values = values @ weight.T + bias
        return values

    def evaluate(self, boards: Boards) -> tuple[Floats, Floats | None]:
        """The logits, and the critic's values for the mover, (N,), if it has a critic."""
        values = None if self.critic is None else self.critic.logits(boards)[:, 0]
        return self.logits(boards), values


@dataclass(frozen=True)
class _Extracted:
    """The features of a trained `OthelloFeatures`."""

    module: Any

    def __call__(self, boards: Boards, size: int) -> NDArray[Any]:
        import torch

        with torch.inference_mode():
            return np.asarray(self.module(torch.from_numpy(observations_of(boards, size))))


def read_archive(path: Path) -> Network | PlainMlp:
    """The policy of a model that was trained on one of our envs."""
    tensors, policy, arguments, shown = _read(path)
    if policy not in _POLICIES:
        raise InputError(f"{path}: its policy is code of its own, in {excerpt(policy)}. {_REMEDY}")
    if shown is None:
        raise InputError(
            f"{path}: this is not an MlpPolicy on Othello-v0's observations: it saw other ones, "
            f"or normalised or stacked ones. {_REMEDY}"
        )
    inputs, size = shown
    if _OWN + "stem_weight" not in tensors:
        network = _stock_policy(path, tensors, arguments, inputs, size)
        return replace(network, trained_with_masks=_POLICIES[policy])
    if not all(_OWN in name for name in tensors):
        raise InputError(f"{path}: a net_arch puts layers after OthelloPolicy's network. {_REMEDY}")
    if inputs is not _plain_planes or "features_extractor_class" in arguments:
        raise InputError(f"{path}: its features extractor is code of its own. {_REMEDY}")
    own = _below(_OWN, tensors)
    architecture = _architecture_of(path, own, size)
    require_shapes(path, own, architecture, _REMEDY)
    return Network(architecture, own)


def _below(prefix: str, tensors: Tensors) -> Tensors:
    return {
        key.removeprefix(prefix): each for key, each in tensors.items() if key.startswith(prefix)
    }


def _extractor(path: Path, tensors: Tensors, size: int) -> _Extracted:
    import torch
    from gymnasium.spaces import MultiBinary

    from agents.networks.sb3_features import OthelloFeatures

    try:
        depth = (len(tensors) - 2) // 2
        sizes = len(tensors["linear.bias"]), len(tensors["convolutions.0.bias"]), depth
        with torch.device("meta"):  # which neither allocates nor draws from the user's generator
            module = OthelloFeatures(MultiBinary((3, size, size)), *sizes)
        module.load_state_dict({k: torch.tensor(v) for k, v in tensors.items()}, assign=True)
    except (KeyError, RuntimeError, TypeError, InputError):
        raise InputError(f"{path}: its OthelloFeatures is not this release's. {_REMEDY}") from None
    return _Extracted(module)


def _stock_policy(
    path: Path, tensors: Tensors, policy_arguments: dict[str, Any], shown: Inputs, size: int
) -> PlainMlp:
    is_dqn = "q_net.q_net.0.weight" in tensors
    extractor = policy_arguments.get("features_extractor_class")
    is_ours = extractor == _FEATURES and shown is not _channels_last
    if not is_ours and (extractor or any("features_extractor" in name for name in tensors)):
        raise InputError(f"{path}: its features extractor is code of its own. {_REMEDY}")
    named = str(policy_arguments.get("activation_fn", "ReLU" if is_dqn else "Tanh"))
    activation = named.removeprefix("<class 'torch.nn.modules.activation.").removesuffix("'>")
    if activation not in _ACTIVATIONS:
        known = ", ".join(_ACTIVATIONS)
        raise InputError(f"{path}: its activation is none of {known}. {_REMEDY}")

    def network(features: str, stack: str, last: list[str], outputs: int) -> PlainMlp:
        inputs = _extractor(path, _below(features, tensors), size) if is_ours else shown
        width = inputs(np.zeros((1, 2), np.uint64), size).size
        found = (re.fullmatch(r"(\d{1,3})\.weight", name) for name in _below(stack, tensors))
        numbers = sorted((match[1] for match in found if match), key=int)
        layers = _layers(path, tensors, [stack + number for number in numbers] + last, width)
        if len(layers[-1][1]) != outputs:
            raise InputError(
                f"{path}: a network in it has {len(layers[-1][1])} outputs, "
                f"where Othello-v0 on {board_name(size)} needs {outputs}"
            )
        return PlainMlp(layers, activation, inputs, size)

    actions = size * size + 1
    if is_dqn:
        return network("q_net.features_extractor.", "q_net.q_net.", [], actions)
    actor = network("features_extractor.", "mlp_extractor.policy_net.", ["action_net"], actions)
    if "value_net.weight" not in tensors:
        return actor
    critic = network("vf_features_extractor.", "mlp_extractor.value_net.", ["value_net"], 1)
    return replace(actor, critic=critic)


def _layers(
    path: Path, tensors: Tensors, names: list[str], inputs: int
) -> list[tuple[Floats, Floats]]:
    layers = []
    for name in names:
        weight, bias = tensors.get(f"{name}.weight"), tensors.get(f"{name}.bias")
        if weight is None or bias is None or bias.ndim != 1 or weight.shape != (len(bias), inputs):
            raise InputError(
                f"{path}: {name} is not a layer with {inputs} inputs, so this is not an MlpPolicy "
                f"on Othello-v0's observations. {_REMEDY}"
            )
        layers.append((weight, bias))
        inputs = len(bias)
    return layers


def _read(path: Path) -> tuple[Tensors, str, dict[str, Any], tuple[Inputs, int] | None]:
    """The weights, the module of the policy's class, its arguments, and what it was shown."""
    try:
        import torch
    except ImportError:
        raise InputError(f"reading {path} needs torch: {install_command('train')}") from None
    require_safe_torch()
    try:
        with zipfile.ZipFile(path) as archive:
            if max(archive.getinfo(n).file_size for n in ("data", "policy.pth")) > MAX_MEMBER_BYTES:
                raise ValueError(f"it unpacks to over {MAX_MEMBER_BYTES >> 20} MB")
            data = json.loads(archive.read("data"))
            weights = io.BytesIO(archive.read("policy.pth"))
        state = torch.load(weights, map_location="cpu", weights_only=True)
        tensors = {str(name): each.detach().float().numpy() for name, each in state.items()}
        policy, inputs = str(data["policy_class"]["__module__"]), _inputs_of(data)
        arguments = dict(data.get("policy_kwargs") or {})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except Exception as error:  # zipfile and torch name no set of errors for a damaged file
        cause = str(error).partition("\n")[0][:60]
        raise InputError(
            f"{path}: not a Stable-Baselines3 model that holds tensors alone ({cause}); "
            "save it again with model.save"
        ) from None
    if not all(np.isfinite(each).all() for each in tensors.values()):
        raise InputError(f"{path}: some of its weights are not finite; its training diverged")
    return tensors, policy, arguments, inputs


def _architecture_of(path: Path, tensors: Tensors, size: int) -> Architecture:
    def count(pattern: str) -> int:
        return sum(bool(re.fullmatch(pattern, name)) for name in tensors)

    try:
        *_, planes, units = shape = tensors["stem_weight"].shape
        blocks, features = count(r"block\d+a_weight"), planes >= PLANES
        if len(shape) == 2:
            return Architecture("graph", units, blocks, size=size)
        if len(shape) == 3:
            kind = "ntuple" if "tuples_table" in tensors else "mlp"
            return Architecture(kind, 8 * units, 1 + count(r"hidden\d+_weight"), features, size)
        return Architecture("cnn", units, blocks, features, size)
    except (KeyError, ValueError):
        raise InputError(f"{path}: its network is not one of this release. {_REMEDY}") from None


def _plain_planes(boards: Boards, size: int) -> NDArray[np.int8]:
    return observations_of(boards, size)


def _channels_last(boards: Boards, size: int) -> NDArray[np.int8]:
    """The PettingZoo env's planes."""
    return observations_of(boards, size).transpose(0, 2, 3, 1)


def _mask_and_planes(boards: Boards, size: int) -> NDArray[np.int8]:
    """A dict observation, as `MultiInputPolicy` flattens it."""
    planes = observations_of(boards, size).reshape(len(boards), 3 * size * size)
    return np.hstack([masks_of(boards, size), planes])


def _inputs_of(data: Mapping[str, Any]) -> tuple[Inputs, int] | None:
    """How to show boards to the policy, and their size; None if it saw no env of ours.

    A shape says little, so the last observations of its training, if it has any, must fit too.
    """
    space, seen = data["observation_space"], _last_observations(data)
    if data.get("_last_original_obs") and not seen:  # VecNormalize, and no way to see what it did
        return None
    if found := _OUR_DICT.fullmatch(str(space.get("spaces"))):
        size = math.isqrt(int(found[1]))
        fits = _shows_boards(seen, np.dtype(np.float32), size)
        return (_mask_and_planes, size) if fits else None
    shape, dtype = tuple(space.get("_shape") or ()), np.dtype(space.get("dtype"))
    # Other bounds mean rescaled planes, or an image, which the policy rescales.
    bounds = {str(space.get(f"{end}_repr", "0")).removesuffix(".0") for end in ("low", "high")}
    if not bounds <= {"0", "1", "False", "True"} and (not seen or "255" in bounds):
        return None
    for size in SIZES:
        flat = (3 * size * size,)
        if shape in ((3, size, size), flat) and _shows_boards(seen, dtype, size):
            return _plain_planes, size
        may_be_channels_last = seen and shape in ((size, size, 3), flat)
        if may_be_channels_last and _shows_boards(seen, dtype, size, planes_last=True):
            return _channels_last, size
    return None


def _last_observations(data: Mapping[str, Any]) -> bytes:
    """The longest run of bytes in their pickle, which is listed and never loaded."""
    if not data.get("_last_obs"):
        return b""
    steps = pickletools.genops(base64.b64decode(data["_last_obs"][":serialized:"]))
    runs = (bytes(value) for _, value, _ in steps if isinstance(value, bytes | bytearray))
    return max(runs, key=len, default=b"")


def _shows_boards(seen: bytes, dtype: np.dtype[Any], size: int, planes_last: bool = False) -> bool:
    """Whether the third plane of each is just the legal squares of the first two."""
    area = size * size
    if len(seen) % (3 * area * dtype.itemsize):
        return False
    values = np.frombuffer(seen, dtype)
    planes = (
        values.reshape(-1, area, 3).swapaxes(1, 2) if planes_last else values.reshape(-1, 3, area)
    )
    boards = boards_in(planes == 1)
    boards[:, 1] &= ~boards[:, 0]
    return np.array_equal(observations_of(boards, size).reshape(planes.shape), planes)
