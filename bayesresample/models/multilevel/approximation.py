"""A Gaussian stand-in for each row's likelihood, which is exact for a Gaussian outcome."""

from dataclasses import dataclass, field

import numpy as np

from bayesresample.core.parallel import spans
from bayesresample.models.multilevel import kernels
from bayesresample.models.multilevel.blocks import Block
from bayesresample.models.multilevel.target import Sampled, Target

_DRAWS_FITTED = 128
# A row's eta that varies less than this between draws says nothing of the likelihood's shape.
_LEAST_VARIANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Approximation:
    """A row's log likelihood is taken as pull * eta - precision * eta**2 / 2, but for a Gaussian's sigma."""

    target: Target
    pull: np.ndarray
    precision: np.ndarray
    _grams: dict[Block, np.ndarray] = field(default_factory=dict)

    @classmethod
    def near(cls, target: Target, eta: np.ndarray, scale: float) -> "Approximation":
        """With the likelihood's own slope and curvature at eta."""
        score, precision = target.family.working(target.y, target.weights, eta, scale)
        return cls(target, score + precision * eta, precision)

    @classmethod
    def fitted(cls, target: Target, sampled: Sampled) -> "Approximation":
        """From the line that best fits each row's score against its eta, over some draws.

        For a lone effect that gives the posterior's own mean and variance. The curvature at the peak would
        be far off for a level with no events, whose likelihood is a cliff beside a plain.
        """
        if target.family.is_linear:
            return cls.near(target, target.offset, 1.0)
        chosen = sampled.spread_out(_DRAWS_FITTED)
        centre, means = target.eta(sampled.one(0)[1]), np.zeros((5, len(target.y)))
        for part in spans(len(chosen), 2**15 // len(target.y)):
            effects = sampled.one(chosen[part])[1]
            eta = target.eta(effects)
            # With the scale held still, the score falls as eta rises, so no precision is negative.
            score, curvature = target.family.working(
                target.y, target.weights, eta, sampled.scales[..., -1].mean()
            )
            eta -= centre
            means += [own.sum(axis=0) / len(chosen) for own in (eta, score, curvature, eta**2, eta * score)]
        shift, score, curvature, square, product = means
        fall = shift * score - product + _LEAST_VARIANCE * curvature
        precision = np.maximum(fall / (square - shift**2 + _LEAST_VARIANCE), 0)
        return cls(target, score + precision * (centre + shift), precision)

    def around(self, block: Block, effects: np.ndarray, eta: np.ndarray) -> kernels.StandIn:
        """As a function of changes to a block, from these effects and their eta."""
        if block not in self._grams:
            self._grams[block] = block.gram(self.precision)
        score = self.pull - self.precision * eta
        return kernels.StandIn(
            eta=eta,
            score=score,
            precision=self.precision,
            gram=self._grams[block],
            pull=block.transposed @ score,
            squares=float(score @ (self.target.y - eta)),
            deviation=(effects - self.target.effect_mean)[block.effects],
        )
