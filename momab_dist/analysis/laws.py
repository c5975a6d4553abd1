"""How a mean grows along x: the exponent of a power law, and which simple law fits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from momab_dist.intervals import ROUNDING, mean_interval
from momab_dist.pareto import Floats

LAWS: dict[str, Callable[[Floats], Floats]] = {
    "log {}": np.log,
    "log^2 {}": lambda x: np.log(x) ** 2,
    "sqrt {}": np.sqrt,
    "{}": lambda x: x,
}
SLACK = 0.02
"""How far a mean may typically stray from a law, beyond its noise. Real regret has terms of lower order,
so with no slack enough runs would rule out every law."""
FEWEST_POINTS, LEAST_SPAN = 5, 1000
"""What a law needs: so many points, the last at so many times the first. Over less, a policy that is still
passing from exploring to exploiting fits a law that it does not keep."""


@dataclass(frozen=True)
class Points:
    """Means at several x, whose errors are correlated through the units that they share."""

    x: Floats
    means: Floats
    errors: Floats
    """[point, unit]: a mean's error is the average of its row."""
    fewest: int
    """Observations at the point that has fewest."""

    @classmethod
    def of(cls, x: Floats, units: list[np.ndarray], values: list[Floats]) -> "Points":
        everyone = np.unique(np.concatenate(units))
        means = np.array([some.mean() for some in values])
        errors = np.zeros((len(x), len(everyone)))
        for row, mean, own, some in zip(errors, means, units, values, strict=True):
            row[np.searchsorted(everyone, own)] = (some - mean) * len(everyone) / len(some)
        return cls(x, means, errors, min(map(len, values)))

    def power_law(self, confidence: float) -> tuple[float, float, float, float]:
        """The exponent, its interval and the scale of the least-squares line through log mean on log x.

        The interval resamples whole units, so it allows for the pairing. All is NaN if a log is undefined.
        """
        if (self.means <= 0).any() or (self.x <= 0).any():
            return np.nan, np.nan, np.nan, np.nan
        log_x, log_means = np.log(self.x), np.log(self.means)
        weights = self._weights()
        exponent = float(weights @ log_means)
        scale = float(np.exp(log_means.mean() - exponent * log_x.mean()))
        if self.fewest < 2:
            return exponent, np.nan, np.nan, scale
        shift, low, high = mean_interval((weights / self.means) @ self.errors, confidence)
        return exponent, exponent + float(low - shift), exponent + float(high - shift), scale

    def margins_if_independent(self, lows: Floats, highs: Floats) -> tuple[float, float]:
        """How far the exponent's interval reaches below and above it, given each point's own interval.

        Independent errors add in squares. Pairing them would let a few units agree by chance.
        """
        shifts = np.nan_to_num(self._weights() * (np.array([lows, highs]) / self.means - 1))
        return float(np.linalg.norm(shifts.min(axis=0))), float(np.linalg.norm(shifts.max(axis=0)))

    def _weights(self) -> Floats:
        """Of each log mean in the slope."""
        log_x = np.log(self.x)
        return np.asarray((log_x - log_x.mean()) / (len(log_x) * log_x.var()))

    def fitting_laws(self, confidence: float) -> list[str]:
        """The laws a + b·f(x), b ≥ 0, that Hotelling's test of the residuals does not rule out."""
        from scipy.special import fdtri

        spare, n = len(self.x) - 2, self.fewest
        too_short = len(self.x) < FEWEST_POINTS or self.x.max() < LEAST_SPAN * self.x.min() * (1 - ROUNDING)
        if too_short or n <= spare or (self.x <= 0).any():
            return list(LAWS)
        count = self.errors.shape[1]
        size = np.maximum(np.abs(self.means), 1e-3 * np.abs(self.means).max())
        relative = self.errors / size[:, None]
        covariance = relative @ relative.T / (count * (count - 1)) + SLACK**2 * np.eye(len(size))
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)) / size
        # A wrong law is named only if the right one is ruled out, so that is made rarer still.
        limit = spare * (n - 1) / (n - spare) * fdtri(spare, n - spare, 1 - (1 - confidence) / 2)
        flat = whiten.sum(axis=1)

        def beyond_constant(values: Floats) -> Floats:
            white = whiten @ values
            return np.asarray(white - flat * (flat @ white) / (flat @ flat))

        means = beyond_constant(self.means)

        def misfit(shape: Floats) -> float:
            return float(np.sum((means - shape * max(0.0, float(shape @ means / (shape @ shape)))) ** 2))

        return [name for name, law in LAWS.items() if misfit(beyond_constant(law(self.x))) <= limit]
