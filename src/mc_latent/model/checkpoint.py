"""A model on disk: `model.json`, and the safetensors file that it names by digest."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import safetensors.torch
import torch
from boltons.fileutils import atomic_save
from torch import Tensor

from mc_latent.data.runs import MODEL, best_run
from mc_latent.errors import InputError
from mc_latent.model.model import LANGUAGE_MODEL, Architecture, Model
from mc_latent.scorers.catalog import Supplied
from mc_latent.text.protocols import Annotator, Vectors
from mc_latent.text.sources import make_annotator, make_vectors, spec_of
from mc_latent.text.spacy_pipeline import without_patch_release

FORMAT = 2
MANIFEST = "model.json"
SHIPPED = Path(__file__).parent.parent / "reader" / "shipped"
_LANGUAGE_MODEL_OF_FORMAT_1 = {
    "skip_margin": 3.0,
    "evidence_tokens": 190,
    "whole_tokens": 0,
    "plain_prompt": True,
}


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
    recipe: dict[str, Any] = {}


def _weights_name(data: bytes) -> str:
    return f"weights-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"


def find_checkpoint(model: str | Path) -> Path:
    """The folder of a shipped model, a checkpoint, a run's checkpoint, or a sweep's best."""
    names = sorted(path.name for path in SHIPPED.glob("*"))
    folder = SHIPPED / model if model in names else Path(model).expanduser()
    if not folder.is_dir():
        raise InputError(f"{model}: neither a folder nor one of the models {', '.join(names)}")
    if not (folder / MANIFEST).exists() and not (folder / MODEL / MANIFEST).exists():
        folder = best_run(folder) or folder
    return folder / MODEL if (folder / MODEL).is_dir() else folder


def write_checkpoint(folder: Path, model: Model, annotator: Annotator, vectors: Vectors) -> None:
    """Replacing the manifest is the one step that switches from an old checkpoint to the new."""
    if model.voters and model.scorers.keys() - model.voters.keys():
        raise InputError("a scorer has no voter: add one to model.voters, or clear those")
    # The voter of a scorer that was deleted has no say.
    gone = tuple(f"voters.{name}." for name in model.voters if name not in model.scorers)
    state = {key: value for key, value in model.state_dict().items() if not key.startswith(gone)}
    data = safetensors.torch.save({k: v.cpu().contiguous().clone() for k, v in state.items()})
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
        model.recipe,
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
    folder: Path,
    annotator: Annotator | None = None,
    vectors: Vectors | None = None,
    scorers: Supplied | None = None,
) -> tuple[Model, Annotator, Vectors]:
    """The model, with its annotator and vectors: those given, or those that it names."""
    manifest = read_manifest(folder)
    data = _read(folder / manifest.weights)
    if _weights_name(data) != manifest.weights:
        raise InputError(f"{folder / manifest.weights}: damaged: its checksum does not match")
    try:
        with torch.random.fork_rng(devices=[]):
            model = Model.build(manifest.architecture, scorers, trusted=False)
        model.recipe = manifest.recipe
        annotator = annotator or make_annotator(manifest.annotator.spec)
        vectors = vectors or make_vectors(manifest.vectors.spec)
        _require_same("annotator", manifest.annotator.identity, annotator.identity)
        _require_same("vectors", manifest.vectors.identity, vectors.identity)
        state = _migrated(safetensors.torch.load(data), manifest.format)
        model.load_state_dict(_by_feature_name(state, manifest, model))
    except (InputError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder / MANIFEST}: {' '.join(str(error).split())}") from error
    return model, annotator, vectors


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_manifest(folder: Path) -> _Manifest:
    path = folder / MANIFEST
    data = _read(path)
    try:
        version = msgspec.json.decode(data, type=_Versioned).format
        if not 1 <= version <= FORMAT:
            raise InputError(
                f"{path}: checkpoint format {version}, but this release reads 1 to {FORMAT}; "
                "upgrade mc_latent"
            )
        manifest = msgspec.json.decode(data, type=_Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: damaged: {error}") from error
    settings = manifest.architecture.settings
    if version == 1 and LANGUAGE_MODEL in manifest.architecture.scorers:
        settings[LANGUAGE_MODEL] = _LANGUAGE_MODEL_OF_FORMAT_1 | settings.get(LANGUAGE_MODEL, {})
    return manifest


def _migrated(state: dict[str, Tensor], version: int) -> dict[str, Tensor]:
    """Format 1 kept the language model among the scorers."""
    if version > 1:
        return state
    return {k.replace("scorers.language_model.", "language_model."): v for k, v in state.items()}


def _require_same(role: str, trained_with: str, found: str) -> None:
    if without_patch_release(trained_with) != without_patch_release(found):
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
