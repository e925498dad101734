"""Mistakes that a user can put right. The command line prints these without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class DakitError(Exception):
    """Base of every error whose message names a cause and a cure."""


class DataError(DakitError, ValueError):
    """A file, manifest or array cannot be used."""


class SettingsError(DakitError, ValueError):
    """A name or a setting is unknown, or its value is not allowed."""


class PluginError(DakitError):
    """A plugin is missing or broken, or clashes with another."""


class FitError(DakitError):
    """Training gave no usable model."""


class RunError(DakitError):
    """A saved run cannot be read or written."""


class DakitWarning(UserWarning):
    """Something that the user should know, though the work goes on."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known names, or all of them when none is near."""
    choices = sorted(known)
    if near := get_close_matches(name.lower(), choices, n=3):
        return f"Did you mean {' or '.join(map(repr, near))}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There is none to choose from."
