"""Random numbers in bulk, and random choices of units.

Drawing indices is most of the cost of a bootstrap, so the bits come from SplitMix64 (Steele, Lea and
Flood, 2014), which fills a buffer with vector instructions. It is counter-based: replicate r depends
only on the key and on r, however the replicates are cut into blocks. Whole numbers are made by
Lemire's (2019) multiplication with rejection, which has no bias.
"""

import numpy as np
from numpy import uint32, uint64

from bayesresample.core.compiled import kernel

TILE = 512  # 32-bit words made at a time
_GAMMA = uint64(0x9E3779B97F4A7C15)
_HALF, _LOW = uint64(32), uint64(0xFFFFFFFF)
_ROOT_HALF = np.sqrt(0.5).view(np.int64)


def word_buffer() -> tuple[np.ndarray, np.ndarray]:
    """Room for a tile of random bits, seen as 64-bit and as 32-bit words."""
    wide = np.empty(TILE // 2, dtype=uint64)
    return wide, wide.view(uint32)


@kernel
def _bits(stream: uint64, counter: int) -> uint64:
    z = stream + uint64(counter + 1) * _GAMMA
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@kernel
def _without_bias(product: uint64, limit: uint64, stream: uint64, position: int) -> uint64:
    spare, attempt = _bits(~stream, position), 0
    while uint32(product) < (uint64(1) << _HALF) % limit:
        product = (_bits(spare, attempt) >> _HALF) * limit
        attempt += 1
    return product


@kernel
def _below(word: uint32, limit: uint64, stream: uint64, position: int) -> uint64:
    """A uniform whole number under ``limit``."""
    product = uint64(word) * limit
    if uint32(product) < uint32(limit):
        product = _without_bias(product, limit, stream, position)
    return product >> _HALF


@kernel
def _word(stream: uint64, position: int) -> uint32:
    return uint32(_bits(stream, position // 2) >> (_HALF * uint64(position % 2)))


@kernel
def _fill_below(words: tuple, stream: uint64, position: int, count: int, limit: uint64) -> None:
    """Put ``count`` uniform whole numbers under ``limit`` in the buffer, from an even position on."""
    wide, narrow = words
    pairs, least = (count + 1) // 2, _LOW
    for k in range(pairs):
        bits = _bits(stream, position // 2 + k)
        low = (bits & _LOW) * (limit & _LOW)
        high = (bits >> _HALF) * (limit & _LOW)
        wide[k] = (low >> _HALF) | (high & ~_LOW)
        least = min(least, min(low & _LOW, high & _LOW))
    if least < limit:  # Rare: some word may have to be rejected.
        for k in range(2 * pairs):
            narrow[k] = _below(_word(stream, position + k), limit, stream, position + k)


@kernel
def _fill_below_each(words: tuple, stream: uint64, position: int, limits: np.ndarray) -> None:
    """The same, where each number has a limit of its own."""
    wide, narrow = words
    for k in range((len(limits) + 1) // 2):
        wide[k] = _bits(stream, position // 2 + k)
    doubtful = False
    for k in range(len(limits)):
        product = uint64(narrow[k]) * uint64(limits[k])
        narrow[k] = product >> _HALF
        doubtful |= uint32(product) < limits[k]
    if doubtful:
        for k in range(len(limits)):
            narrow[k] = _below(_word(stream, position + k), uint64(limits[k]), stream, position + k)


@kernel
def draw_units(
    key: uint64,
    first: int,
    strata: np.ndarray,
    slots: np.ndarray,
    spare: int,
    words: tuple,
    out: np.ndarray,
    tally: bool,
) -> None:
    """Draw with replacement: the slots of each stratum are filled from its units, but for the ``spare`` last.

    Each row of ``out`` receives the units in order or, with ``tally``, adds up how often each came.
    A stratum has one stream, which runs on from replicate to replicate.
    """
    for h in range(len(strata) - 1):
        stream, size = _bits(key, h), slots[h + 1] - slots[h]
        begin, end = first * size, (first + len(out)) * size
        r = slot = 0
        for position in range(begin - begin % 2, end, TILE):
            count = min(TILE, end - position)
            _fill_below(words, stream, position, count, uint64(max(strata[h + 1] - strata[h] - spare, 1)))
            used = max(begin - position, 0)
            while used < count:
                picks = words[1][used : min(count, used + size - slot)]
                if tally:
                    counts = out[r][strata[h] :]
                    for k in range(len(picks)):
                        counts[picks[k]] += 1
                else:
                    units = out[r][slots[h] + slot :]
                    for k in range(len(picks)):
                        units[k] = strata[h] + picks[k]
                used, slot = used + len(picks), slot + len(picks)
                if slot == size:
                    r, slot = r + 1, 0


@kernel
def leave_out_one(key: uint64, first: int, strata: np.ndarray, out: np.ndarray, tally: bool) -> None:
    """A random unit of each stratum hands its places, or its weight, to the last, and is left with none."""
    for r in range(len(out)):
        stream, row = _bits(key, first + r), out[r]
        for h in range(len(strata) - 1):
            last = strata[h + 1] - 1
            if last == strata[h]:
                continue
            left_out = strata[h] + np.int64(_below(_word(stream, h), uint64(last + 1 - strata[h]), stream, h))
            if tally:
                row[last] = row[left_out]
                row[left_out] = 0
            else:
                for slot in range(strata[h], last + 1):
                    row[slot] = last if row[slot] == left_out else row[slot]


@kernel
def tally_units(units: np.ndarray, counts: np.ndarray) -> None:
    for r in range(len(units)):
        for unit in units[r]:
            counts[r, unit] += 1


@kernel
def _turned(place: uint64, size: uint64, bits: uint64) -> uint64:
    """Moved on by a random share of a circle."""
    moved = place + ((bits >> _HALF) * (size & _LOW) >> _HALF)
    return moved - size if moved >= size else moved


@kernel
def draw_balanced(key: uint64, first: int, total: int, strata: np.ndarray, out: np.ndarray) -> None:
    """Deal out a shuffle of ``total`` copies of each stratum, without ever holding that shuffle.

    Copy and unit take turns to move each other, as in a Feistel network, which maps the pairs one to one.
    """
    for h in range(len(strata) - 1):
        stream, size = _bits(key, h), strata[h + 1] - strata[h]
        for r in range(len(out)):
            units = out[r][strata[h] :]
            for k in range(size):
                copy, unit = uint64(first + r), uint64(k)
                for turn in range(3):
                    copy = _turned(copy, uint64(total), _bits(stream, 6 * int(np.int64(unit)) + turn))
                    unit = _turned(unit, uint64(size), _bits(stream, 6 * int(np.int64(copy)) + turn + 3))
                units[k] = strata[h] + np.int64(unit)


@kernel
def draw_blocks(
    key: uint64,
    first: int,
    length: int,
    n_starts: int,
    random_length: bool,
    words: tuple,
    out: np.ndarray,
    tally: bool,
) -> None:
    """Join runs of consecutive units, which wrap around. ``out`` is filled as by `draw_units`.

    A run ends after ``length`` units or, with ``random_length``, after each with the chance 1 / length.
    """
    size = uint64(out.shape[1])
    starts = words[0][1]
    lots = words[1][1]
    for r in range(len(out)):
        row, unit, left = out[r], uint64(0), 0
        for begin in range(0, len(row), TILE):
            count = min(TILE, len(row) - begin)
            _fill_below(words[0], _bits(key, 2 * (first + r)), begin, count, uint64(n_starts))
            if random_length:
                _fill_below(words[1], _bits(key, 2 * (first + r) + 1), begin, count, uint64(length))
                lots[0] *= begin > 0
            else:
                for k in range(count):
                    lots[k] = left
                    left = (left or length) - 1
            for k in range(count):
                # A mask in place of a branch, which would be mispredicted at the end of every run.
                keep = uint64(lots[k] == 0) - uint64(1)
                unit = ((unit + uint64(1)) & keep) | (uint64(starts[k]) & ~keep)
                unit = uint64(0) if unit == size else unit
                starts[k] = unit
            for k in range(count):
                if tally:
                    row[starts[k]] += 1
                else:
                    row[uint64(begin + k)] = starts[k]


@kernel
def _uniform(bits: uint64) -> float:
    """Strictly between 0 and 1."""
    return np.int64(bits >> uint64(11) | uint64(1)) * 2.0**-53


@kernel
def _exponential(bits: uint64) -> float:
    """Minus the logarithm of a uniform number, to 12 digits. The library's log would not be vectorised."""
    uniform = _uniform(bits)
    twos = (np.float64(uniform).view(np.int64) - _ROOT_HALF) >> 52
    near_one = np.int64(np.float64(uniform).view(np.int64) - (twos << 52)).view(np.float64)
    s = (near_one - 1) / (near_one + 1)
    z = s * s
    series = 1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * (1 / 11 + z * (1 / 13))))))
    return -twos * np.log(2.0) - 2 * s * series


@kernel
def draw_uniforms(key: uint64, position: int, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = _uniform(_bits(key, position + k))


@kernel
def draw_normals(key: uint64, position: int, out: np.ndarray) -> None:
    """Box and Muller's method, with the sine from its series."""
    for k in range(len(out)):
        angle = np.pi * (_uniform(_bits(key, 2 * (position + k))) - 0.5)
        series = 1.0
        for power in range(17, 1, -2):
            series = 1 - series * angle * angle * (1 / (power * (power - 1)))
        out[k] = np.sqrt(2 * _exponential(_bits(key, 2 * (position + k) + 1))) * angle * series


@kernel
def draw_among(key: uint64, values: np.ndarray, cuts: np.ndarray, words: tuple, out: np.ndarray) -> None:
    """One of a few values. Each takes the 32-bit words from its cut up to the next."""
    wide, narrow = words
    for start in range(0, len(out), TILE):
        part = out[start : start + TILE]
        for k in range(TILE // 2):
            wide[k] = _bits(key, start // 2 + k)
        for j in range(len(values)):
            value, cut = values[j], cuts[j]
            for k in range(len(part)):
                part[k] = value if narrow[k] >= cut else part[k]


@kernel
def draw_exponentials(key: uint64, position: int, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = _exponential(_bits(key, position + k))


@kernel
def shuffle_labels(
    key: uint64,
    first: int,
    labels: np.ndarray,
    places: np.ndarray,
    reaches: np.ndarray,
    words: tuple,
    out: np.ndarray,
) -> None:
    """Fisher and Yates's shuffle: each place in turn trades with one of the ``reaches`` that end at it."""
    steps_back = words[1]
    for r in range(len(out)):
        stream, row = _bits(key, first + r), out[r]
        for k in range(len(labels)):
            row[k] = labels[k]
        for begin in range(0, len(places), TILE):
            _fill_below_each(words, stream, begin, reaches[begin : begin + TILE])
            own = places[begin : begin + TILE]
            for k in range(len(own)):
                here = own[k]
                other = uint32(here - steps_back[k])
                row[here] = row[other]
                row[other] = labels[here]


@kernel
def _next_arrangement(labels: np.ndarray, start: int, stop: int) -> bool:
    """Step to the next order in a dictionary's sense. From the last, wrap to the first and say so."""
    pivot = stop - 2
    while pivot >= start and labels[pivot] >= labels[pivot + 1]:
        pivot -= 1
    if pivot >= start:
        larger = stop - 1
        while labels[larger] <= labels[pivot]:
            larger -= 1
        labels[pivot], labels[larger] = labels[larger], labels[pivot]
    for k in range((stop - pivot - 1) // 2):
        labels[pivot + 1 + k], labels[stop - 1 - k] = labels[stop - 1 - k], labels[pivot + 1 + k]
    return pivot < start


@kernel
def list_arrangements(strata: np.ndarray, labels: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Every ``stride``-th distinct arrangement within strata, from ``labels`` on. It moves ``labels``."""
    for r in range(len(out)):
        for k in range(len(labels)):
            out[r, k] = labels[k]
        for _ in range(stride):
            h = 0
            while h < len(strata) - 1 and _next_arrangement(labels, strata[h], strata[h + 1]):
                h += 1
