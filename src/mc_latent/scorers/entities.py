"""Whether a model may read any word's named entity, which takes the parser's slowest pass."""

from torch import nn

from mc_latent.scorers.contract import inputs_of

_OWN_MODULES = ("mc_latent.", "torch.", "transformers.")
_FEATURES_WITHOUT_ENTITIES = tuple(
    f"mc_latent.features.{name}" for name in ("structured", "smith", "neural", "question_classes")
)


def reads_entities(model: nn.Module) -> bool:
    """True unless it is known not to: frames do, and anyone else's scorer or feature may."""
    functions = (each for entry in inputs_of(model) for each in entry.definition()[1])
    origins = (getattr(getattr(each, "func", each), "__module__", "") for each in functions)
    return not (
        all(type(module).__module__.startswith(_OWN_MODULES) for module in model.modules())
        and all(str(origin).startswith(_FEATURES_WITHOUT_ENTITIES) for origin in origins)
    )
