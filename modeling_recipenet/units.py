"""Units as people write them in recipes, converted by pint.

A unit that pint does not know ("drops", "IBU") is a kind of its own: it converts to itself and to nothing else.
"""

import math
import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pint

from .errors import RecipeError, quote

# A share by weight cannot be turned into a share by atoms, so each is its own kind.
_DEFINITIONS = (
    "wt_percent = [share_by_weight]",
    "at_percent = [share_by_atoms]",
    "mol_percent = [share_by_moles]",
    "vol_percent = [share_by_volume]",
    "sccm = [standard_gas_flow]",
    "slm = 1000 * sccm = slpm",
    "gram_or_grain = [gram_or_grain]",
    "@alias torr = Torr",
)
# Headers are often in capitals, where pint would see henries, mega-inches, megalitres and kilogauss.
_SHOUTED = {
    spelling: unit
    for units in ("h hr hrs min mins sec", "g kg mg mL mm cm", "kW mA Pa kPa MPa GPa")
    for unit in units.split()
    for spelling in (unit.upper(), unit.lower(), unit.capitalize())
    if spelling not in ("Mg", "Mm")
}
_SPELLINGS: tuple[tuple[re.Pattern[str], Any], ...] = (
    (re.compile("[A-Za-z]+"), lambda match: _SHOUTED.get(match[0], match[0])),
    (re.compile(r"(?<![^/])S$"), "s"),  # never siemens, except in S/cm
    (re.compile(r"(?i)^rpm$"), "1/min"),  # pint counts radians, which makes 60 rpm 6.28 Hz
    (re.compile(r"(?i)(?:°|\bdeg(?:rees?|\.)?) ?(?:c|celsius|centigrade)\b|^c(?![^ /·])|^oC\b"), "degC"),  # no coulomb
    (re.compile(r"(?i)(?:°|\bdeg(?:rees?|\.)?) ?(?:f|fahrenheit)\b|^f(?![^ /·])"), "degF"),  # no farad
    (re.compile(r"(?i)°k\b|^k(?=$| ?/)"), "K"),  # never Boltzmann's constant
    (re.compile(r"(?i)^(wt|at|mol|vol)\.? ?-?%$"), lambda match: f"{match[1].lower()}_percent"),
    (re.compile(r"(?<=[A-Za-z])\^?(-?[1-4])\b"), r"**\1"),
    (re.compile(r"\.$"), ""),
    (re.compile(r"^([mck]?N)m$"), r"\1*m"),  # a torque, where pint sees a yarn count
    (re.compile(r"(?i)\bgrs?\b"), "gram_or_grain"),  # people mean the first, and pint the second
    (re.compile("·"), "*"),
)
# pint evaluates what it is given, so it only ever sees a few names with small powers.
_FACTOR = r"(?:[^\W\d]+|%|°)(?:\*\*-?[1-4])?"
_SAFE_EXPRESSION = re.compile(rf"(?:1 ?/ ?)?{_FACTOR}(?:(?: ?[*/] ?| ){_FACTOR}){{0,3}}")
_KIND_NAMES = {
    "K": "temperature",
    "s": "time",
    "g": "mass",
    "m": "length",
    "L": "volume",
    "Pa": "pressure",
    "W": "power",
    "J": "energy",
    "M": "concentration",
    "mol": "amount of substance",
    "K/s": "temperature rate",
    "Hz": "frequency",
    "%": "ratio",
}
_SHOWN = {"degC": "°C", "degF": "°F", "K": "K"}


@cache
def _registry() -> pint.UnitRegistry:
    registry: pint.UnitRegistry = pint.UnitRegistry()
    for definition in _DEFINITIONS:
        registry.define(definition)
    return registry


def _expression(unit: str) -> str:
    text = unicodedata.normalize("NFKC", re.sub("[º∘˚]", "°", unit)).replace("−", "-").strip()
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text


@lru_cache(maxsize=4096)
def _parse(unit: str) -> pint.Unit | None:
    expression = _expression(unit)
    if len(expression) > 40 or not _SAFE_EXPRESSION.fullmatch(expression):
        return None
    # Case matters in a symbol (mM, Mm), so it is only forgiven where the exact spelling means nothing.
    for spelling in (expression, expression.lower()):
        try:
            parsed = _registry().parse_units(spelling)
            _registry().get_dimensionality(parsed)  # fails for products with a logarithmic unit, such as dB/m
            return parsed
        except (pint.PintError, ValueError, TypeError):  # the last two for words such as "nan"
            continue
    return None


def is_known_unit(unit: str) -> bool:
    """Whether `unit` is a physical unit, as opposed to a word that only counts things."""
    return _parse(unit) is not None


@lru_cache(maxsize=4096)
def display_unit(unit: str) -> str:
    """The spelling to save and show: the user's own, but one way of writing each temperature scale."""
    return _SHOWN.get(_expression(unit), unit)


@lru_cache(maxsize=4096)
def kind_of(unit: str) -> str:
    """What a unit measures, in words. Two units convert into each other when their kinds are equal."""
    parsed = _parse(unit)
    if parsed is None:
        return f"count of {unit.casefold().removesuffix('s')}"
    if parsed.dimensionless and _radians(parsed):
        return "angle"  # to pint a plain number, so that 90° would be 157 %
    for example, name in _KIND_NAMES.items():
        if parsed.dimensionality == _registry().parse_units(example).dimensionality:
            return name
    return re.sub(r"[\[\]]", "", str(parsed.dimensionality)).replace("_", " ")


def _radians(unit: pint.Unit) -> float:
    """The power of the angle in a unit."""
    powers: Any = pint.util.to_units_container(_registry().get_root_units(unit)[1])
    return float(powers.get("radian", 0))


def _a(kind: str) -> str:
    return f"{'an' if kind[0] in 'aeio' else 'a'} {kind}"


@lru_cache(maxsize=4096)
def _factor_and_offset(source: str, target: str) -> tuple[float, float]:
    if source == "%" and target.endswith("%"):
        return 1.0, 0.0
    if kind_of(source) != kind_of(target):
        if not is_known_unit(source):
            raise RecipeError(f"has the unknown unit {quote(source)}, but this field is in {target}")
        raise RecipeError(f"is {_a(kind_of(source))}, but this field is {_a(kind_of(target))} in {target}")
    source_unit, target_unit = _parse(source), _parse(target)
    if source_unit is None or target_unit is None:
        return 1.0, 0.0
    try:
        with np.errstate(all="raise"):
            zero, one, two, million = (_registry().convert(x, source_unit, target_unit) for x in (0.0, 1.0, 2.0, 1e6))
        is_linear = abs(zero + two - 2 * one) <= 1e-6 * abs(two - zero)
    except (pint.PintError, ArithmeticError):
        is_linear = False
    if not is_linear:
        raise RecipeError(f"does not convert to {target}, as one of the two is a logarithm or a difference")
    factor = (million - zero) / 1e6
    # Hz and rpm count turns, where pint counts radians. Only an angular frequency is written both rad/s and 1/s.
    if kind_of(source) == "frequency" and {source_unit, target_unit} != {_parse("rad/s"), _parse("1/s")}:
        factor *= math.tau ** (_radians(target_unit) - _radians(source_unit))
    return factor, zero


def convert(number: float, source: str, target: str) -> float:
    """`number` in another unit. A `RecipeError` completes the sentence "<the value> ..."."""
    if source == target:
        return number
    factor, offset = _factor_and_offset(source, target)
    converted = number * factor + offset
    # Rounding noise must not tell 1472 °F from 800 °C.
    return float(f"{round(converted, 9) if offset else converted:.12g}")
