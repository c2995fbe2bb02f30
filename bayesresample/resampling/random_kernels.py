"""Random choices of units.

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
def _refill(wide: np.ndarray, stream: uint64, position: int, end: int) -> None:
    for k in range(min(TILE, end - position + 15) // 16 * 8):
        wide[k] = _bits(stream, position // 2 + k)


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
def _fill_below(words: tuple, stream: uint64, position: int, count: int, limit: uint64) -> None:
    """Put ``count`` uniform whole numbers under ``limit`` in the buffer, from an even position on."""
    wide, narrow = words
    pairs, least = (count + 1) // 2, _LOW
    for k in range(pairs):
        bits = _bits(stream, position // 2 + k)
        low, high = (bits & _LOW) * (limit & _LOW), (bits >> _HALF) * (limit & _LOW)
        wide[k] = (low >> _HALF) | (high & ~_LOW)
        least = min(least, min(low & _LOW, high & _LOW))
    if least < limit:  # Rare: some word may have to be rejected.
        for k in range(2 * pairs):
            word = uint32(_bits(stream, (position + k) // 2) >> (_HALF * uint64(k % 2)))
            narrow[k] = _below(word, limit, stream, position + k)


@kernel
def draw_units(
    key: uint64, first: int, strata: np.ndarray, slots: np.ndarray, words: tuple, out: np.ndarray, tally: bool
) -> None:
    """Draw with replacement: the slots of each stratum are filled from its units.

    Each row of ``out`` receives the units in order or, with ``tally``, adds up how often each came.
    A stratum has one stream, which runs on from replicate to replicate.
    """
    for h in range(len(strata) - 1):
        stream, size = _bits(key, h), slots[h + 1] - slots[h]
        begin, end = first * size, (first + len(out)) * size
        r = slot = 0
        for position in range(begin - begin % 2, end, TILE):
            count = min(TILE, end - position)
            _fill_below(words, stream, position, count, uint64(strata[h + 1] - strata[h]))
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
def tally_units(units: np.ndarray, counts: np.ndarray) -> None:
    for r in range(len(units)):
        for unit in units[r]:
            counts[r, unit] += 1


@kernel
def _scramble(slot: uint64, half_bits: uint64, stream: uint64) -> uint64:
    """A keyed one-to-one map of the numbers of ``2 * half_bits`` bits: a Feistel network."""
    mask = (uint64(1) << half_bits) - uint64(1)
    left, right = slot >> half_bits, slot & mask
    for turn in range(6):
        left, right = right, left ^ (_bits(stream, int(np.int64(right)) * 6 + turn) & mask)
    return (left << half_bits) | right


@kernel
def draw_balanced(key: uint64, first: int, total: int, strata: np.ndarray, out: np.ndarray) -> None:
    """Deal out a shuffle of ``total`` copies of each stratum, without ever holding that shuffle."""
    for h in range(len(strata) - 1):
        stream, size = _bits(key, h), strata[h + 1] - strata[h]
        half_bits = uint64(1)
        while uint64(1) << (half_bits + half_bits) < uint64(size * total):
            half_bits += uint64(1)
        for r in range(len(out)):
            for k in range(size):
                slot = _scramble(uint64((first + r) * size + k), half_bits, stream)
                while slot >= uint64(size * total):
                    slot = _scramble(slot, half_bits, stream)
                out[r, strata[h] + k] = strata[h] + np.int64(slot % uint64(size))


@kernel
def draw_blocks(
    key: uint64, first: int, length: int, n_starts: int, random_length: bool, out: np.ndarray
) -> None:
    """Join runs of consecutive units, which wrap around. Their length is fixed, or geometric."""
    size, decay = out.shape[1], np.log1p(-1 / length)
    for r in range(len(out)):
        stream, row, slot = _bits(key, first + r), out[r], 0
        while slot < size:
            unit = np.int64(_below(uint32(_bits(stream, 2 * slot)), uint64(n_starts), stream, slot))
            run = length
            if random_length:
                uniform = (np.float64(_bits(stream, 2 * slot + 1) >> uint64(11)) + 1) / 2.0**53
                run = 1 + int(np.log(uniform) / decay)
            for k in range(min(run, size - slot)):
                row[uint64(slot + k)] = unit + k - (size if unit + k >= size else 0)
            slot += run


@kernel
def shuffle_labels(
    key: uint64, first: int, strata: np.ndarray, labels: np.ndarray, words: tuple, out: np.ndarray
) -> None:
    """Shuffle labels within strata, by the inside-out form of Fisher and Yates's method.

    Equal labels at the start of a stratum need no random numbers, so put the commonest there.
    """
    wide, narrow = words
    for r in range(len(out)):
        stream, row, used = _bits(key, first + r), out[r], 0
        for h in range(len(strata) - 1):
            start, stop = strata[h], strata[h + 1]
            alike, beyond = start + 1, stop
            while (
                alike < beyond
            ):  # Equal labels are together, so the end of the first run is found by halving.
                middle = (alike + beyond) // 2
                alike, beyond = (middle + 1, beyond) if labels[middle] == labels[start] else (alike, middle)
            row[start:alike] = labels[start]
            for k in range(uint64(alike), uint64(stop)):
                if used % TILE == 0:
                    _refill(wide, stream, used, len(labels))
                limit = k + uint64(1) - uint64(start)
                other = uint64(start) + _below(narrow[uint64(used % TILE)], limit, stream, used)
                row[k] = row[other]
                row[other] = labels[k]
                used += 1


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


@kernel
def invert_hypergeometric(
    own: np.ndarray,
    later: np.ndarray,
    needed: np.ndarray,
    uniforms: np.ndarray,
    log_factorial: np.ndarray,
    out: np.ndarray,
) -> None:
    """How many of ``needed`` draws fall among ``own`` rather than ``later``, searching out from the mode."""
    for r in range(len(out)):
        good, bad, taken = own[r], later[r], needed[r]
        mode = int((good + 1) * (taken + 1) / (good + bad + 2))
        spare = bad - taken
        margins = (
            log_factorial[good] + log_factorial[bad] + log_factorial[taken] + log_factorial[good + spare]
        )
        cells = (
            log_factorial[mode]
            + log_factorial[good - mode]
            + log_factorial[taken - mode]
            + log_factorial[spare + mode]
        )
        up = down = np.exp(margins - cells - log_factorial[good + bad])
        left, step, out[r] = uniforms[r] - up, 0, mode
        while left > 0 and up + down > 1e-20:
            high, low = mode + step, mode - step
            up *= (good - high) * (taken - high) / ((high + 1) * (spare + high + 1))
            down *= low * (spare + low) / ((good - low + 1) * (taken - low + 1))
            left, step = left - up - down, step + 1
            if left <= 0:
                out[r] = mode + (step if left + down <= 0 else -step)
