"""An exact Gaussian process for tens to hundreds of runs, in which each group of columns has its own relevance."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

# Priors on the logarithms, for outcomes of variance 1 and points about 1 apart: (centre, deviation).
_REACH = -0.3, 1.0  # the weight of all squared distances
_CURVED = -0.3, 1.0
_LINEAR = -0.3, 1.0
_NOISE = -3.0, 1.5
_RELEVANCE_DEVIATION = 1.3
_LEVEL = 1.0  # the variance of the unknown mean
_LEAST_NOISE = 1e-5
_MOST_FITTED = 150
_ITERATIONS = 30


class GaussianProcess:
    """A Matérn kernel plus a linear one, which for categories is a sum of main effects.

    With `jitter`, the priors of the relevances are centred on a draw from themselves, so that several fits differ as
    much as the runs leave open.
    """

    def __init__(
        self, points: NDArray, values: NDArray, groups: NDArray, random: np.random.Generator, jitter: float = 1.0
    ) -> None:
        priors = [_REACH, _CURVED, _LINEAR, _NOISE, *[(0.0, _RELEVANCE_DEVIATION)] * (groups.max(initial=-1) + 1)]
        centres, deviations = np.array(priors).T
        centres[4:] += jitter * deviations[4:] * random.standard_normal(len(centres) - 4)
        fitted = random.permutation(len(points))[:_MOST_FITTED]
        self._groups = groups

        def loss(standard: NDArray) -> tuple[float, NDArray]:
            value, slopes = self._misfit(centres + deviations * standard, points[fitted], values[fitted])
            return value + standard @ standard / 2, slopes * deviations + standard

        start, options = np.zeros(len(centres)), {"maxiter": _ITERATIONS, "ftol": 1e-4}
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-6, 6)] * len(start), options=options)
        self._set(centres + deviations * found.x)
        self._points = points
        self._inverse = _inverse(self._kernel(points, points) + self.noise * np.eye(len(points)))[0]
        self._shares = self._inverse @ values

    def marginal(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """Means and variances, without noise."""
        across = self._kernel(points, self._points)
        prior = _LEVEL + self._curved + self._linear * ((points * self.scales) ** 2).sum(axis=1)
        return across @ self._shares, np.maximum(prior - ((across @ self._inverse) * across).sum(axis=1), 1e-12)

    def joint(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """Means and their covariance."""
        across = self._kernel(points, self._points)
        return across @ self._shares, self._kernel(points, points) - across @ self._inverse @ across.T

    def _set(self, logs: NDArray) -> None:
        self._reach, self._curved, self._linear, noise = np.exp(logs[:4])
        self.noise, self.scales = noise + _LEAST_NOISE, np.exp(logs[4:][self._groups] / 2)

    def _parts(self, some: NDArray, others: NDArray) -> tuple[NDArray, NDArray]:
        some, others = some * self.scales, others * self.scales
        products = some @ others.T
        squares = np.maximum((some**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * products, 0)
        return np.sqrt(5 * self._reach * squares), products

    def _kernel(self, some: NDArray, others: NDArray) -> NDArray:
        distances, products = self._parts(some, others)
        return _LEVEL + self._curved * _matern(distances) + self._linear * products

    def _misfit(self, logs: NDArray, points: NDArray, values: NDArray) -> tuple[float, NDArray]:
        """The negative log likelihood and its slopes."""
        self._set(logs)
        distances, products = self._parts(points, points)
        curved, linear = self._curved * _matern(distances), self._linear * products
        inverse, log_determinant = _inverse(_LEVEL + curved + linear + self.noise * np.eye(len(points)))
        shares = inverse @ values
        pull = (inverse - np.outer(shares, shares)) / 2  # the slope along each entry of the kernel
        along_squares = pull * (-5 / 6 * self._reach * self._curved * (1 + distances) * np.exp(-distances))
        scaled = points * self.scales
        stretching = 2 * (np.diag(along_squares.sum(axis=1)) - along_squares)
        of_reach = np.vdot(stretching, products)
        of_columns = (scaled * ((stretching + self._linear * pull) @ scaled)).sum(axis=0)
        of_rest = [np.vdot(pull, curved), np.vdot(pull, linear), np.trace(pull) * (self.noise - _LEAST_NOISE)]
        slopes = np.concatenate([[of_reach], of_rest, np.bincount(self._groups, of_columns)])
        return (values @ shares + log_determinant) / 2, slopes


def _matern(distances: NDArray) -> NDArray:
    return (1 + distances + distances**2 / 3) * np.exp(-distances)


def _inverse(matrix: NDArray) -> tuple[NDArray, float]:
    """And the logarithm of the determinant."""
    factor = cho_factor(matrix, lower=True, check_finite=False)
    return cho_solve(factor, np.eye(len(matrix)), check_finite=False), 2 * np.log(np.diag(factor[0])).sum()
