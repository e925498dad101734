"""A name with settings, such as `dann:weight=0,steps=100`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from dakit.errors import SettingsError


@dataclass(frozen=True)
class Variant:
    name: str
    settings: Mapping[str, Any]

    @classmethod
    def parse(cls, text: str) -> Self:
        name, _, rest = text.partition(":")
        items = [item.partition("=") for item in rest.split(",") if item.strip()]
        if not all(equals for _, equals, _ in items):
            raise SettingsError(f"Write {text!r} as name:key=value,key=value. Join a list's values with +.")
        return cls(name.strip().lower(), {key.strip(): value.strip() for key, _, value in items})

    def __str__(self) -> str:
        listed = ",".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.name}:{listed}" if listed else self.name


def parse_variants(texts: str | Iterable[str]) -> list[Variant]:
    """Commas part both the variants and their settings: a bare key=value belongs to the variant before it."""
    specs: list[str] = []
    for item in filter(str.strip, (texts if isinstance(texts, str) else ",".join(texts)).split(",")):
        if specs and ":" in specs[-1] and "=" in item.partition(":")[0]:
            specs[-1] += f",{item}"
        else:
            specs.append(item)
    return list({str(variant): variant for variant in map(Variant.parse, specs)}.values())
