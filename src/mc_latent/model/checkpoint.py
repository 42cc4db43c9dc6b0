"""A model on disk: `model.json`, and the safetensors file that it names by digest."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import safetensors.torch
import torch
from boltons.fileutils import atomic_save
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.model.model import Architecture, Model
from mc_latent.text.protocols import Annotator, Vectors
from mc_latent.text.sources import make_annotator, make_vectors, spec_of

FORMAT = 1
MANIFEST = "model.json"


class _Versioned(msgspec.Struct):
    format: int


class _Source(msgspec.Struct, forbid_unknown_fields=True):
    spec: dict[str, Any]
    identity: str


class _Manifest(_Versioned, forbid_unknown_fields=True):
    architecture: Architecture
    annotator: _Source
    vectors: _Source
    features: dict[str, list[str]]
    """The names of each potential's weights, so that tables can grow between releases."""
    weights: Annotated[str, msgspec.Meta(pattern=r"^weights-[0-9a-f]{16}\.safetensors$")]


def _weights_name(data: bytes) -> str:
    return f"weights-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"


def write_checkpoint(folder: Path, model: Model, annotator: Annotator, vectors: Vectors) -> None:
    """Replacing the manifest is the one step that switches from an old checkpoint to the new."""
    if model.architecture is None:
        raise InputError(
            "a checkpoint cannot name code, so only a model from Model.build can be saved; "
            "save the state_dict of your own modules with safetensors"
        )
    data = safetensors.torch.save({k: v.cpu().clone() for k, v in model.state_dict().items()})
    manifest = _Manifest(
        FORMAT,
        model.architecture,
        _Source(spec_of(annotator), annotator.identity),
        _Source(spec_of(vectors), vectors.identity),
        {
            path: [feature.name for feature in potential.table.features]
            for path, potential in model.potentials().items()
        },
        _weights_name(data),
    )
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_save(str(folder / manifest.weights), overwrite_part=True) as file:
        file.write(data)
    with atomic_save(str(folder / MANIFEST), overwrite_part=True) as file:
        file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    for path in folder.glob(f"weights-{'[0-9a-f]' * 16}.safetensors"):
        if path.name != manifest.weights:
            path.unlink()


def read_checkpoint(
    folder: Path, annotator: Annotator | None, vectors: Vectors | None
) -> tuple[Model, Annotator, Vectors]:
    """The model, with its annotator and vectors: those given, or those that it names."""
    manifest = _read_manifest(folder / MANIFEST)
    data = _read(folder / manifest.weights)
    if _weights_name(data) != manifest.weights:
        raise InputError(f"{folder / manifest.weights}: damaged: its checksum does not match")
    try:
        with torch.random.fork_rng(devices=[]):
            model = Model.build(manifest.architecture)
        annotator = annotator or make_annotator(manifest.annotator.spec)
        vectors = vectors or make_vectors(manifest.vectors.spec)
        _require_same("annotator", manifest.annotator.identity, annotator.identity)
        _require_same("vectors", manifest.vectors.identity, vectors.identity)
        model.load_state_dict(_by_feature_name(safetensors.torch.load(data), manifest, model))
    except (InputError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder / MANIFEST}: {' '.join(str(error).split())}") from error
    return model, annotator, vectors


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _read_manifest(path: Path) -> _Manifest:
    data = _read(path)
    try:
        version = msgspec.json.decode(data, type=_Versioned).format
        if version != FORMAT:
            raise InputError(
                f"{path}: checkpoint format {version}, but this release reads format {FORMAT}; "
                "upgrade mc_latent"
            )
        return msgspec.json.decode(data, type=_Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: damaged: {error}") from error


def _require_same(role: str, trained_with: str, found: str) -> None:
    if trained_with != found:
        raise InputError(
            f"trained with the {role} {trained_with}, not {found}; use that, or train again"
        )


def _by_feature_name(
    state: dict[str, Tensor], manifest: _Manifest, model: Model
) -> dict[str, Tensor]:
    """Lay the stored weights out in the tables' order. A feature added since counts for nothing."""
    for path, potential in model.potentials().items():
        names = [feature.name for feature in potential.table.features]
        stored = manifest.features.get(path, [])
        if unknown := [name for name in stored if name not in names]:
            raise InputError(f"this release has no feature {unknown[0]!r}; upgrade mc_latent")
        for key, fresh in potential.state_dict(prefix=f"{path}.").items():
            if key not in state or state[key].shape != (*fresh.shape[:-1], len(stored)):
                raise InputError(f"the weights do not fit {key}")
            laid_out = torch.zeros_like(fresh)
            laid_out[..., [names.index(name) for name in stored]] = state[key].to(fresh.dtype)
            state[key] = laid_out
    return state
