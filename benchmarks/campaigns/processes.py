"""Simulated processes in which the steps and their order matter. Each scores 100 at its best, before noise.

The numbers are invented. They test a search, and say nothing about real materials.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

BEST = 100.0
Steps = list[dict[str, Any]]
Settings = dict[str, Any]  # a recipe as a peer sees it: "2 used", "2 place", "2 speed" for the stage numbered 2


class Levels(NamedTuple):
    low: float
    high: float
    step: float

    def nearest(self, number: float) -> float:
        return round(self.low + self.step * round((number - self.low) / self.step), 6)


@dataclass(frozen=True)
class Stage:
    operation: str
    fields: Mapping[str, Levels | tuple[str, ...]] = field(default_factory=dict)
    optional: bool = False
    movable: bool = False  # movable stages share their places in any order


@dataclass(frozen=True)
class Process:
    stages: tuple[Stage, ...]
    score: Callable[[Steps], float]
    noise: float

    @property
    def parameters(self) -> dict[str, Levels | tuple[str, ...]]:
        """Every recipe of the process, as the flat space that a peer takes."""
        found: dict[str, Levels | tuple[str, ...]] = {}
        for number, stage in enumerate(self.stages):
            found |= {f"{number} used": Levels(0, 1, 1)} if stage.optional else {}
            found |= {f"{number} place": Levels(0, 1, 0.001)} if stage.movable else {}
            found |= {f"{number} {name}": values for name, values in stage.fields.items()}
        return found

    def draw(self, random: np.random.Generator) -> Settings:
        return {
            name: values.nearest(random.uniform(values.low, values.high))
            if isinstance(values, Levels)
            else values[random.integers(len(values))]
            for name, values in self.parameters.items()
        }

    def order(self, settings: Settings) -> list[int]:
        """The numbers of the stages that are used."""
        movable = [number for number, stage in enumerate(self.stages) if stage.movable]
        moved = dict(zip(movable, sorted(movable, key=lambda number: settings[f"{number} place"]), strict=True))
        numbers = [moved.get(number, number) for number in range(len(self.stages))]
        return [number for number in numbers if settings.get(f"{number} used", 1)]

    def steps(self, settings: Settings) -> Steps:
        return [
            {"operation": self.stages[number].operation}
            | {name: settings[f"{number} {name}"] for name in self.stages[number].fields}
            for number in self.order(settings)
        ]

    def measure(self, steps: Steps, random: np.random.Generator) -> float:
        return round(self.score(steps) + random.normal(0, self.noise), 2)


def _bell(value: float, best: float, width: float) -> float:
    return math.exp(-0.5 * ((value - best) / width) ** 2)


def _ceramic(steps: Steps) -> float:
    """Smooth, with losses that add up. Heat trades against time, and three orders each cost a fixed amount."""
    step = {step["operation"]: step for step in steps}
    place = {name: index for index, name in enumerate(step)}
    firing, milling = step["Sintering"], step.get("Milling")
    heat = (firing["temperature"] - 1250) / 150 + math.log2(firing["duration"] / 4) / 2
    loss = 8 * heat**2 + 0.3 * abs(firing["duration"] - 4) + {"air": 3, "oxygen": 0, "argon": 7}[firing["atmosphere"]]
    loss += 6 * ((step["Calcining"]["temperature"] - 820) / 200) ** 2
    loss += 5 * ((step["Pressing"]["pressure"] - 220) / 150) ** 2
    loss += 6 * (place["Pressing"] < place["Calcining"]) + 3 * ("Washing" in step)
    if milling is None:
        return BEST - loss - 9
    loss += 5 * (place["Milling"] < place["Calcining"]) + 4 * (place["Milling"] > place["Pressing"])
    return BEST - loss - 4 * ((milling["speed"] - 450) / 250) ** 2


def _coating(steps: Steps) -> float:
    """A film builds up over repeated steps, and its merits multiply. A layer is only as good as what it lands on."""
    thickness, grip, dry, wet, surface = 0.0, 0.0, 0.0, 0.0, 0.7
    for step in steps:
        if step["operation"] == "Coating":
            layer = 60 * step["concentration"] * math.sqrt(2000 / step["speed"])
            thickness, wet, grip = thickness + layer, wet + layer, grip + layer * surface
            surface = 0.6
        elif step["operation"] == "Baking" and wet:
            dry += wet * (0.5 + 0.5 * _bell(step["temperature"], 160, 50)) * min(1, (110 / wet) ** 0.5)
            wet, surface = 0, 1
        elif step["operation"] == "Plasma" and not thickness:
            surface = 0.7 + 0.3 * _bell(step["power"], 120, 70)
    cured = (dry + 0.4 * wet) / thickness
    return BEST * _bell(math.log(thickness), math.log(180), 0.6) * grip / thickness * cured


def _reaction(steps: Steps) -> float:
    """Rugged. Each catalyst has its own best temperature, the easy one is not the best, and one order ruins a run."""
    step = {step["operation"]: step for step in steps}
    place = {name: index for index, name in enumerate(step)}
    height, best, width = {"Pd": (1, 95, 18), "Ni": (0.8, 60, 35), "Cu": (0.55, 110, 30)}[step["Catalyst"]["metal"]]
    share = height * (0.25 + 0.75 * _bell(step["Heating"]["temperature"], best, width))
    share *= {"dioxane": 1, "toluene": 0.85, "DMF": 0.7, "water": 0.5}[step["Dissolving"]["solvent"]]
    share *= 0.5 + 0.5 * _bell(step["Base"]["equivalents"], 2.2, 0.9)
    share *= 0.7 + 0.3 * _bell(math.log(step["Heating"]["duration"]), math.log(8), 0.8)
    share *= 1 if place.get("Degassing", len(steps)) < place["Catalyst"] else 0.75
    share *= 1 if place["Base"] > place["Reagent"] else 0.45
    return BEST * share * (1 if abs(place["Catalyst"] - place["Reagent"]) == 1 else 0.9)


_COAT = {"speed": Levels(1000, 5000, 100), "concentration": Levels(0.3, 1.5, 0.05)}
_BAKE = {"temperature": Levels(60, 260, 5)}
PROCESSES = {
    "ceramic": Process(
        (
            Stage("Mixing", {"duration": Levels(1, 6, 0.5)}),
            Stage("Washing", optional=True, movable=True),
            Stage("Milling", {"speed": Levels(100, 600, 25)}, optional=True, movable=True),
            Stage("Calcining", {"temperature": Levels(600, 1000, 10)}, movable=True),
            Stage("Pressing", {"pressure": Levels(50, 300, 10)}, movable=True),
            Stage(
                "Sintering",
                {
                    "temperature": Levels(1000, 1400, 10),
                    "duration": Levels(1, 12, 0.5),
                    "atmosphere": ("air", "oxygen", "argon"),
                },
            ),
        ),
        _ceramic,
        noise=0.5,
    ),
    "coating": Process(
        (
            Stage("Cleaning", {"duration": Levels(1, 20, 1)}),
            Stage("Plasma", {"power": Levels(20, 300, 10)}, optional=True, movable=True),
            Stage("Coating", _COAT, movable=True),
            Stage("Baking", _BAKE, optional=True, movable=True),
            Stage("Coating", _COAT, optional=True, movable=True),
            Stage("Baking", _BAKE),
        ),
        _coating,
        noise=1.0,
    ),
    "reaction": Process(
        (
            Stage("Dissolving", {"solvent": ("water", "toluene", "dioxane", "DMF")}),
            Stage("Degassing", optional=True, movable=True),
            Stage("Base", {"equivalents": Levels(0.5, 4, 0.1)}, movable=True),
            Stage("Catalyst", {"metal": ("Ni", "Pd", "Cu")}, movable=True),
            Stage("Reagent", {"rate": Levels(1, 10, 1)}, movable=True),
            Stage("Heating", {"temperature": Levels(30, 140, 5), "duration": Levels(1, 24, 1)}),
        ),
        _reaction,
        noise=1.5,
    ),
}
