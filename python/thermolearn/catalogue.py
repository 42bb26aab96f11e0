"""What the engine's models declare about themselves."""

from dataclasses import dataclass, field

from . import _core
from .configs import Value


@dataclass(frozen=True)
class Key:
    help: str
    units: str
    default: Value | None  # None for a key that stands instead of another
    choices: tuple[str, ...]
    instead_of: str | None


@dataclass(frozen=True)
class Observable:
    long_name: str
    units: str


@dataclass(frozen=True)
class Model:
    """Printing one gives its commented config, ready to run."""

    name: str
    summary: str
    keys: dict[str, Key] = field(repr=False)
    observables: dict[str, Observable] = field(repr=False)

    def __str__(self) -> str:
        return _core.describe(self.name)


def models() -> dict[str, Model]:
    """Every model by name, with its keys and its observables."""
    return {
        model.name: Model(
            model.name,
            model.summary,
            {
                key.name: Key(
                    key.help, key.units, key.default_value, tuple(key.choices), key.instead_of or None
                )
                for key in model.keys
            },
            {each.name: Observable(each.long_name, each.units) for each in model.observables},
        )
        for model in _core.models()
    }
