"""The subjects' part of a sweep. Their own curves are integrated out, eight subjects at a time.

Subjects who are seen in the same groups are a cohort. A cohort has a strand for each of those groups,
which holds its rows there. The rows of one subject, strand and time are a cell.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesresample.timeseries.gibbs.filter import FilterRoom, System, draw_given, run_filter
from bayesresample.timeseries.gibbs.lanes import WIDTH, as_lanes, in_every_lane, total
from bayesresample.timeseries.gibbs.parameters import Rules, Scales

_RANGES = [f"{end}_{name}" for name in ("tile", "strand", "curve") for end in ("first", "stop")]
COHORT = np.dtype([(name, np.int64) for name in ("n_subjects", *_RANGES)], align=True)
Cohort = Any  # one record of that type


class Cast(NamedTuple):
    """Which curves make up which strands. A cohort's subjects are stood for by their mean curves."""

    cohorts: np.ndarray  # of COHORT
    group_of_strand: np.ndarray
    strand_of_group: np.ndarray  # any one of them
    component_of_curve: np.ndarray
    curve_of: np.ndarray  # (strand, component), or -1 for none
    last: np.ndarray  # (tile, lane): the last time at which each subject is seen


class NormalRows(NamedTuple):
    """The data as normal rows. A row's variance is the noise of its group and time, over its precision.

    Where the noise is latent, it is one over its precision, and the noise is added once to its cell.
    """

    places: np.ndarray  # (row, 5): its tile, time, slot, lane and group
    columns: np.ndarray  # (row, column): the covariates, and then the working value
    precision: np.ndarray


class Cells(NamedTuple):
    """All that the rows say."""

    inexactness: np.ndarray  # (tile, time, slot, lane): one over the rows' total precision
    means: np.ndarray  # (column, tile, time, slot, lane): weighted by precision
    scatter: np.ndarray  # (group, time, column, column): about those means
    repeats: np.ndarray  # (group, time): how many rows the cells have beyond their first
    is_latent: bool  # whether the noise lies under a link


class Curves(NamedTuple):
    """The curves of one chain, and what they leave of the data."""

    shocks: np.ndarray  # (curve, time, 2)
    weight: np.ndarray  # (curve, time): one over the size of the shock
    means: np.ndarray  # (group, time)
    coefficients: np.ndarray  # minus one for the last column, so that their sum over columns is an error
    own: np.ndarray  # (tile, time, slot, lane): each cell less its group's mean and its covariates
    scatter: np.ndarray  # (group, time): within the cells, less the covariates
    residual: np.ndarray  # (strand, time): the mean of what no curve explains
    precision: np.ndarray  # (strand, time): of that mean
    # The rest are empty for a family that has no use for them.
    left: np.ndarray  # like ``own``: what no curve explained when the subjects were drawn
    drawn_residual: np.ndarray  # ``residual`` as it was then
    fitted: np.ndarray  # of each row
    overdispersion: np.ndarray  # (4, group): its logarithm, and working space


class CoefficientRoom(NamedTuple):
    """Working space for the covariates' coefficients."""

    whitened: np.ndarray  # (column, time, slot, lane)
    products: np.ndarray  # (column, column)
    prior_sd: float


@register_jitable
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(target.size):
        target.flat[k] = source.flat[k]


@register_jitable
def collect(rows: NormalRows, cells: Cells) -> None:
    """Sum the rows into cells, by Welford's updates."""
    cells.inexactness[:] = np.inf
    cells.means[:] = cells.scatter[:] = cells.repeats[:] = 0.0
    for row, (tile, t, slot, lane, group) in enumerate(rows.places):
        values, means = rows.columns[row], cells.means[:, tile, t, slot, lane]
        earlier = 1 / cells.inexactness[tile, t, slot, lane]
        share = rows.precision[row] / (earlier + rows.precision[row])
        cells.inexactness[tile, t, slot, lane] = share / rows.precision[row]
        cells.repeats[group, t] += earlier > 0
        for a in range(len(values) if earlier else 0):
            for b in range(len(values)):
                cells.scatter[group, t, a, b] += (
                    earlier * share * (values[a] - means[a]) * (values[b] - means[b])
                )
        for a in range(len(values)):
            means[a] += share * (values[a] - means[a])


@register_jitable
def set_own(cast: Cast, cells: Cells, curves: Curves) -> None:
    """Take the groups' means and the covariates from the cells."""
    own, means, n_columns = as_lanes(curves.own), as_lanes(cells.means), len(cells.means)
    for cohort in cast.cohorts:
        for slot in range(cohort.stop_strand - cohort.first_strand):
            group = cast.group_of_strand[cohort.first_strand + slot]
            for tile in range(cohort.first_tile, cohort.stop_tile):
                for t in range(own.shape[1]):
                    fitted = in_every_lane(curves.means[group, t])
                    for column in range(n_columns - 1):
                        fitted += curves.coefficients[column] * means[column, tile, t, slot]
                    own[tile, t, slot] = means[n_columns - 1, tile, t, slot] - fitted
    for group in range(len(curves.scatter)):
        for t in range(own.shape[1]):
            scatter = 0.0
            for a in range(n_columns if cells.repeats[group, t] else 0):
                for b in range(n_columns):
                    scatter += curves.coefficients[a] * cells.scatter[group, t, a, b] * curves.coefficients[b]
            curves.scatter[group, t] = scatter


@register_jitable
def cohort_system(rules: Rules, scales: Scales, cast: Cast, cohort: Cohort, spare: System) -> System:
    """The model of any of a cohort's subjects, but for its noise. It borrows the arrays of ``spare``."""
    components = cast.component_of_curve[cohort.first_curve : cohort.stop_curve]
    n_slots = cohort.stop_strand - cohort.first_strand
    loading = as_lanes(spare.loading)
    for slot in range(n_slots):
        strand = cohort.first_strand + slot
        for block, c in enumerate(components):
            profile = scales.profiles[rules.components[c].profile, cast.group_of_strand[strand]]
            is_read = cast.curve_of[strand, c] == cohort.first_curve + block
            for t in range(len(profile)):
                loading[t, slot, block] = in_every_lane(profile[t] if is_read else 0.0)
    return System(scales.steps, components, n_slots, spare.size, spare.loading, spare.noise)


@register_jitable
def set_noise(scales: Scales, cast: Cast, cells: Cells, cohort: Cohort, tile: int, system: System) -> None:
    noise, inexactness = as_lanes(system.noise), as_lanes(cells.inexactness)
    for slot in range(system.n_slots):
        group = cast.group_of_strand[cohort.first_strand + slot]
        for t in range(len(noise)):
            own, of_rows = scales.noise[group, t], inexactness[tile, t, slot]
            noise[t, slot] = own + of_rows if cells.is_latent else own * of_rows


@register_jitable
def log_likelihood(
    rules: Rules, scales: Scales, cast: Cast, cells: Cells, curves: Curves, spare: System, room: FilterRoom
) -> float:
    """Of the rows given the groups' means and the coefficients, up to a constant."""
    deviance = 0.0
    for cohort in cast.cohorts:
        system = cohort_system(rules, scales, cast, cohort, spare)
        for tile in range(cohort.first_tile, cohort.stop_tile):
            set_noise(scales, cast, cells, cohort, tile, system)
            deviance += total(run_filter(system, room, curves.own[tile]))
    for group in range(len(scales.noise)):
        for t, noise in enumerate(scales.noise[group]):
            if cells.repeats[group, t] and not cells.is_latent:
                deviance += cells.repeats[group, t] * np.log(noise) + curves.scatter[group, t] / noise
    return -deviance / 2


@register_jitable
def _add_products(system: System, room: FilterRoom, regression: CoefficientRoom) -> None:
    whitened, precision = as_lanes(regression.whitened), as_lanes(room.precision)
    for a in range(len(whitened)):
        for b in range(a + 1):
            product = in_every_lane(0.0)
            for t in range(len(precision)):
                for slot in range(system.n_slots):
                    product += whitened[a, t, slot] * precision[t, slot] * whitened[b, t, slot]
            regression.products[a, b] += total(product)


@register_jitable
def _draw_change(products: np.ndarray, coefficients: np.ndarray, rng: Generator) -> None:
    """Add a normal draw to the coefficients, given its precision and, in the last row, its pull."""
    last = len(products) - 1
    for b in range(last):  # Cholesky's factor, in place. Its last row becomes the whitened mean.
        for a in range(b, last + 1):
            for k in range(b):
                products[a, b] -= products[a, k] * products[b, k]
            products[a, b] = np.sqrt(products[a, b]) if a == b else products[a, b] / products[b, b]
    change = products[last]
    for b in range(last - 1, -1, -1):
        change[b] += rng.standard_normal()
        for a in range(b + 1, last):
            change[b] -= products[a, b] * change[a]
        change[b] /= products[b, b]
        coefficients[b] += change[b]


@register_jitable
def draw_coefficients(
    rules: Rules,
    scales: Scales,
    cast: Cast,
    cells: Cells,
    curves: Curves,
    spare: System,
    room: FilterRoom,
    regression: CoefficientRoom,
    rng: Generator,
) -> None:
    """By generalised least squares: each covariate goes through the filter beside the values."""
    products, last = regression.products, len(cells.means) - 1
    whitened, errors = as_lanes(regression.whitened), as_lanes(room.error)
    for a in range(last):
        for b in range(a + 1):
            products[a, b] = (a == b) / regression.prior_sd**2
        products[last, a] = -curves.coefficients[a] / regression.prior_sd**2
    for group in range(len(scales.noise)):
        for t, noise in enumerate(scales.noise[group]):
            for a in range(last if cells.repeats[group, t] else 0):
                for b in range(last + 1):
                    product = cells.scatter[group, t, a, b] / (1.0 if cells.is_latent else noise)
                    products[last, a] -= product * curves.coefficients[b]
                    products[a, b] += product
    for cohort in cast.cohorts:
        system = cohort_system(rules, scales, cast, cohort, spare)
        for tile in range(cohort.first_tile, cohort.stop_tile):
            set_noise(scales, cast, cells, cohort, tile, system)
            for column in range(last + 1):
                run_filter(system, room, cells.means[column, tile] if column < last else curves.own[tile])
                for t in range(len(errors)):
                    for slot in range(system.n_slots):
                        whitened[column, t, slot] = errors[t, slot]
            _add_products(system, room, regression)
    _draw_change(products, curves.coefficients, rng)


@register_jitable
def _add_to_means(
    cast: Cast, cohort: Cohort, tile: int, n_lanes: int, system: System, room: FilterRoom, curves: Curves
) -> None:
    """A subject's shocks count until it is last seen. Later ones move none of its rows."""
    for block in range(len(system.components)):
        curve = cohort.first_curve + block
        for lane in range(n_lanes):
            for t in range(cast.last[tile, lane] + 1):
                curves.shocks[curve, t, 0] += room.shocks[t, block, 0, lane]
                curves.shocks[curve, t, 1] += room.shocks[t, block, 1, lane]
    noise, residual = as_lanes(system.noise), as_lanes(room.residual)
    for slot in range(system.n_slots):
        for t in range(len(noise)):
            precision = 1.0 / noise[t, slot]
            curves.precision[cohort.first_strand + slot, t] += total(precision)
            curves.residual[cohort.first_strand + slot, t] += total(precision * residual[t, slot])


@register_jitable
def draw_subjects(
    rules: Rules,
    scales: Scales,
    cast: Cast,
    cells: Cells,
    curves: Curves,
    spare: System,
    room: FilterRoom,
    rng: Generator,
) -> None:
    """Draw every subject's curves, and keep only each cohort's mean shocks and mean residuals."""
    for cohort in cast.cohorts:
        own_curves, strands = (
            slice(cohort.first_curve, cohort.stop_curve),
            slice(cohort.first_strand, cohort.stop_strand),
        )
        curves.shocks[own_curves] = 0.0
        curves.residual[strands] = curves.precision[strands] = 0.0
        system = cohort_system(rules, scales, cast, cohort, spare)
        for tile in range(cohort.first_tile, cohort.stop_tile):
            n_lanes = min(WIDTH, cohort.n_subjects - WIDTH * (tile - cohort.first_tile))
            set_noise(scales, cast, cells, cohort, tile, system)
            draw_given(system, room, curves.own[tile], n_lanes, rng)
            _add_to_means(cast, cohort, tile, n_lanes, system, room, curves)
            if len(curves.left):
                copy(room.residual, curves.left[tile])
        for t in range(curves.weight.shape[1]):
            for curve in range(cohort.first_curve, cohort.stop_curve):
                curves.shocks[curve, t, 0] /= max(curves.weight[curve, t], 1.0)
                curves.shocks[curve, t, 1] /= max(curves.weight[curve, t], 1.0)
            for strand in range(cohort.first_strand, cohort.stop_strand):
                if curves.precision[strand, t]:
                    curves.residual[strand, t] /= curves.precision[strand, t]
    copy(curves.residual, curves.drawn_residual)
