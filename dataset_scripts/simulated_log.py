"""A simulated etcher's sensor log, with a row a reading."""

import numpy as np
import pandas as pd

_NAMES = ("pressure [mTorr]", "power [W]", "temperature [°C]", "flow [sccm]")
_OPERATIONS = ("Etch", "Overetch")


def simulate_log(
    runs: int, readings: int = 20, sensors: int = 4, steps: int = 2, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The log, with `readings` at uneven times in each step, and a table of each run's depth.

    The sensors drift together, and each has a slope and a sudden rise. The depth follows three things in the first
    step: the slope of the pressure, the level of the power, and when the temperature rises.
    """
    random, shape = np.random.default_rng(seed), (runs, steps, 1, sensors)
    time = random.uniform(0.8, 1.2, (runs, steps, readings)).cumsum(axis=-1)
    place = ((time - time[..., :1]) / (time[..., -1:] - time[..., :1]))[..., None]
    level = 0.6 * random.normal(size=shape) + 0.8 * random.normal(size=(runs, 1, 1, 1))
    slope, moment = random.normal(size=shape), random.uniform(0.2, 0.8, shape)
    values = level + slope * (place - 0.5) + 2 * (place > moment) * (np.arange(sensors) % 4 == 2)
    values += random.normal(0, 0.1, values.shape)
    values = (1 + 0.02 * values) * np.resize([12.0, 300.0, 60.0, 80.0], sensors)

    names = np.array([f"wafer-{seed}-{run + 1}" for run in range(runs)])
    keys = {
        "run": names.repeat(steps * readings),
        "step": np.tile(np.arange(1, steps + 1).repeat(readings), runs),
        "operation": np.tile(np.resize(_OPERATIONS, steps).repeat(readings), runs),
        "time [s]": time.ravel().round(2),
    }
    headers = [*_NAMES, *(f"sensor {number + 1}" for number in range(len(_NAMES), sensors))]
    log = pd.DataFrame(keys | dict(zip(headers, values.reshape(-1, sensors).T.round(3), strict=False)))
    causes = 12 * slope[:, 0, 0, 0] + 8 * level[:, 0, 0, 1] - 30 * (moment[:, 0, 0, 2] - 0.5)
    return log, pd.DataFrame({"run": names, "depth [nm]": (400 + causes + random.normal(0, 1, runs)).round(1)})
