"""A model on disk: `model.json`, and the safetensors file that it names by digest."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import safetensors.torch
import torch
from torch import Tensor

from mc_latent.data.output.files import replacing, taking_turns, write_errors
from mc_latent.data.runs import MODEL, RECORD, best_run
from mc_latent.errors import InputError, located
from mc_latent.model.model import LANGUAGE_MODEL, Architecture, Model
from mc_latent.scorers.catalog import Supplied
from mc_latent.text.protocols import Annotator, Vectors
from mc_latent.text.sources import make_annotator, make_vectors, spec_of
from mc_latent.text.spacy_pipeline import without_patch_release

FORMAT = 3
MANIFEST = "model.json"
SHIPPED = Path(__file__).parent.parent / "reader" / "shipped"


class Checkpoint(NamedTuple):
    """All that a reader is made of."""

    model: Model
    annotator: Annotator
    vectors: Vectors
    english_only: bool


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
    english_only: bool = False


def _migrate_settings(architecture: Architecture, version: int) -> None:
    """Make an older format's settings say, in today's terms, what they meant then."""
    settings = architecture.settings
    if version < 2 and LANGUAGE_MODEL in architecture.scorers:
        then = {"skip_margin": 3.0, "evidence_tokens": 190, "whole_tokens": 0, "plain_prompt": True}
        settings[LANGUAGE_MODEL] = then | settings.get(LANGUAGE_MODEL, {})


def _migrate_weights(state: dict[str, Tensor], version: int) -> dict[str, Tensor]:
    if version < 2:  # The language model was among the scorers.
        old, new = f"scorers.{LANGUAGE_MODEL}.", f"{LANGUAGE_MODEL}."
        state = {key.replace(old, new): value for key, value in state.items()}
    return state


def _weights_name(data: bytes) -> str:
    return f"weights-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"


def _shipped_names() -> list[str]:
    return sorted(path.name for path in SHIPPED.glob("*"))


def find_checkpoint(model: str | Path) -> Path:
    """The folder of a shipped model, a checkpoint, a run's checkpoint, or a sweep's best."""
    names = _shipped_names()
    folder = SHIPPED / model if model in names else Path(model).expanduser()
    if not folder.is_dir():
        raise InputError(f"{model}: neither a folder nor one of the models {', '.join(names)}")
    if not (folder / MANIFEST).exists() and not (folder / MODEL / MANIFEST).exists():
        folder = best_run(folder) or folder
    return folder / MODEL if (folder / MODEL / MANIFEST).exists() else folder


def write_checkpoint(given: str | Path, checkpoint: Checkpoint) -> None:
    """Replacing the manifest is the one step that switches from an old checkpoint to the new."""
    model, annotator, vectors, english_only = checkpoint
    if model.voters and model.scorers.keys() - model.voters.keys():
        raise InputError("a scorer has no voter: add one to model.voters, or clear those")
    # The voter of a scorer that was deleted has no say.
    gone = tuple(f"voters.{name}." for name in model.voters if name not in model.scorers)
    state = {key: value for key, value in model.state_dict().items() if not key.startswith(gone)}
    with located(f"{given}: not saved"):
        _require_numbers(state, model)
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
        english_only,
    )
    text = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    with write_errors(given):
        (folder := _destination(given)).mkdir(parents=True, exist_ok=True)
        with taking_turns(folder / MANIFEST):
            for name, content in (manifest.weights, data), (MANIFEST, text):
                with replacing(folder / name) as file:
                    file.write(content)
            for path in folder.glob(f"weights-{'[0-9a-f]' * 16}.safetensors"):
                if path.name != manifest.weights:
                    path.unlink()


def _destination(given: str | Path) -> Path:
    """The folder, provided that loading `given` will lead to it and nothing else is lost."""
    folder = Path(given).expanduser()
    if given in _shipped_names():
        problem = f"loading that name gives the shipped model; use another, or ./{given}"
    elif (folder / RECORD).exists() or (folder / MODEL / MANIFEST).exists():
        problem = f"loading it gives the run's own model, in {MODEL}/; use another folder"
    elif (folder / MANIFEST).exists() and b'"architecture"' not in _read(folder / MANIFEST):
        problem = f"its {MANIFEST} is not a checkpoint's; remove it, or use another folder"
    else:
        return folder
    raise InputError(f"{given}: not saved: {problem}")


def _require_numbers(state: dict[str, Tensor], model: Model) -> None:
    """A module of one's own may hold -inf, as a mask. Nothing else that is not finite is of use."""
    weighs_features = tuple(f"{path}." for path in model.potentials())
    for key, values in state.items():
        may_mask = not key.startswith(weighs_features)
        if not (values.isfinite() | (may_mask & (values == -torch.inf))).all():
            raise InputError(f"{key} holds NaN or an infinite value")
    if not (state.get("temperature", model.temperature) > 0).all():
        raise InputError("the temperature is not above 0")


def read_checkpoint(
    folder: Path,
    annotator: Annotator | None = None,
    vectors: Vectors | None = None,
    scorers: Supplied | None = None,
) -> Checkpoint:
    """The model, with its annotator and vectors: those given, or those that it names."""
    manifest, data = _read_both(folder)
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
        state = _migrate_weights(safetensors.torch.load(data), manifest.format)
        _require_numbers(state, model)
        model.load_state_dict(_by_feature_name(state, manifest, model))
    except (InputError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder / MANIFEST}: {' '.join(str(error).split())}") from error
    return Checkpoint(model, annotator, vectors, manifest.english_only or folder.parent == SHIPPED)


def _read_both(folder: Path) -> tuple[_Manifest, bytes]:
    """A save between the two reads takes away the weights that the first one named."""
    manifest = read_manifest(folder)
    try:
        return manifest, _read(folder / manifest.weights)
    except InputError:
        if read_manifest(folder).weights == manifest.weights:
            raise
    return _read_both(folder)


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
    _migrate_settings(manifest.architecture, version)
    return manifest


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
