"""Choosing an engine, and drawing until the chains agree."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from types import ModuleType

import numpy as np
import pandas as pd

from bayesresample.cmdstan.toolchain import find_toolchain
from bayesresample.core.diagnostics import diagnose, shortfalls
from bayesresample.core.progress import announce
from bayesresample.errors import InputError
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.grid import time_labels
from bayesresample.timeseries.model import Model, Run, Sample, Subjects, build_model, build_subjects
from bayesresample.timeseries.priors import scale_names

CURVES = ("trend", "difference")
DEFAULT_DRAWS, DEFAULT_WARMUP = 1000, 400
# Chains times draws times grid times: 4 GB of curves.
MOST_VALUES = 250_000_000
_STAN_SECONDS = 30


def _engine(name: str) -> ModuleType:
    return import_module(f"bayesresample.timeseries.{name}_engine")


@dataclass(frozen=True, eq=False)
class Problem:
    data: SeriesData
    priors: Mapping[str, float]

    @cached_property
    def _inputs(self) -> tuple[Model, Subjects | None]:
        return build_model(self.data, self.priors), build_subjects(self.data)

    def _size(self, run: Run) -> int:
        return run.chains * run.draws * len(self.data.grid.times)

    def choose_engine(self, engine: str, run: Run) -> str:
        if self._size(run) > MOST_VALUES:
            raise InputError(
                f"{run.chains} chains of {run.draws:,} draws at {len(self.data.grid.times):,} times make "
                f"{self._size(run):,} values, and the limit is {MOST_VALUES:,}. Ask for fewer draws, or pass "
                "time_step=."
            )
        if engine != "auto":
            return engine
        quick = find_toolchain() and _engine("stan").expected_seconds(*self._inputs, run) <= _STAN_SECONDS
        return "stan" if quick else "gibbs"

    def sample(self, engine: str, run: Run) -> Sample:
        """One attempt, in the data's units. They are rescaled in place, as the curves may fill the memory."""
        sample: Sample = _engine(engine).sample(*self._inputs, run)
        centre, spread = self.data.standardisation()
        scales = sample.scales
        curves = sample.curves
        scales *= spread
        curves *= spread
        curves[:, :, 0] += centre
        return sample

    def draw(self, engine: str, run: Run, *, persist: bool) -> tuple[Run, Sample, pd.DataFrame]:
        """Sample with growing effort, until the diagnostics pass or the engine's efforts are used up."""
        efforts = [
            effort
            for effort in _engine(engine).EFFORTS
            if engine == "gibbs" or effort * self._size(run) <= MOST_VALUES
        ]
        *trials, last = (dataclasses.replace(run, effort=effort) for effort in (efforts if persist else [1]))
        for trial in trials:
            sample = self.sample(engine, trial)
            # The scales are likeliest to fail, and the curves take longest to check.
            reasons = shortfalls(
                diagnose(sample.scales, scale_names(self.data)), int(sample.divergences.sum())
            )
            if not reasons and not (reasons := shortfalls(checks := self._diagnose(sample, run))):
                return trial, sample, checks
            del sample
            announce(f"Running the chains longer: {reasons[0]}.", run.progress)
        sample = self.sample(engine, last)
        return last, sample, self._diagnose(sample, run)

    def _diagnose(self, sample: Sample, run: Run) -> pd.DataFrame:
        labels = [f"{curve}[{time}]" for curve in CURVES for time in time_labels(self.data.grid.times)]
        curves = diagnose(
            sample.curves[:, :, :2].reshape(run.chains, run.draws, -1), labels, progress=run.progress
        )
        return pd.concat([diagnose(sample.scales, scale_names(self.data)), curves])

    def by_name(self, sample: Sample) -> dict[str, np.ndarray]:
        curves = {
            name: sample.curves[:, :, k]
            for k, name in enumerate((*CURVES, "drift")[: sample.curves.shape[2]])
        }
        return curves | {name: sample.scales[:, :, k] for k, name in enumerate(scale_names(self.data))}
