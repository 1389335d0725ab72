"""Triton kernels. Each program fills one block of a dense (B, H, W, C) output.

Values are widened to fp32 as they are loaded, for accuracy, and because Triton's interpreter gets
bf16 arithmetic wrong. `rows` and `columns` are the output's.
"""

from typing import TypeAlias

import triton
import triton.language as tl

Value: TypeAlias = tl.tensor


@triton.jit
def _place(rows: Value, columns: Value, channels: Value, block: tl.constexpr) -> tuple:
    index = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    pixel = index // channels
    line = pixel // columns
    return index, line // rows, line % rows, pixel % columns, index % channels


@triton.jit
def _load(pointer: Value, wanted: Value) -> Value:
    return tl.load(pointer, wanted, 0).to(tl.float32)


@triton.jit
def activate(
    x: Value,
    gain: Value,
    bias: Value,
    noise: Value,
    strength: Value,
    out: Value,
    count: Value,
    rows: Value,
    columns: Value,
    channels: Value,
    leak: tl.constexpr,
    block: tl.constexpr,
) -> None:
    index, sample, _, _, channel = _place(rows, columns, channels, block)
    live = index < count
    y = _load(x + index, live)
    if bias is not None:
        y += _load(bias + channel, live)
    if noise is not None:
        y += _load(noise + index // channels, live) * _load(strength + channel, live)
    if gain is not None:
        y *= _load(gain + sample * channels + channel, live)
    tl.store(out + index, tl.where(y > 0, y, y * leak), live)


@triton.jit
def modulate(
    x: Value,
    scale: Value,
    out: Value,
    count: Value,
    rows: Value,
    columns: Value,
    channels: Value,
    margin: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """A margin of 1 adds the wrapped columns; -1, its adjoint, adds them back where they belong."""
    index, sample, row, column, channel = _place(rows, columns, channels, block)
    live = index < count
    width = columns - 2 * margin
    line = x + (sample * rows + row) * width * channels + channel
    y = _load(line + (column + width - margin) % width * channels, live)
    if margin < 0:
        y += _load(line + (width - 1) * channels, live & (column == 0))
        y += _load(line, live & (column == columns - 1))
    if scale is not None:
        y *= _load(scale + sample * channels + channel, live)
    tl.store(out + index, y, live)


@triton.jit
def resample(
    x: Value,
    out: Value,
    count: Value,
    rows: Value,
    columns: Value,
    channels: Value,
    up: tl.constexpr,
    outer: tl.constexpr,
    inner: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """By two, with the taps outer, inner, inner, outer. Columns wrap, and the end rows repeat."""
    index, sample, row, column, channel = _place(rows, columns, channels, block)
    height, width = (rows // 2, columns // 2) if up else (2 * rows, 2 * columns)
    live = index < count
    total = tl.zeros([block], tl.float32)
    for tap in tl.static_range(4 if up else 16):
        if up:  # the nearest pixel, then its neighbour on our side
            i, j = tap // 2, tap % 2
            y, z = row // 2 + i * (row % 2 * 2 - 1), column // 2 + j * (column % 2 * 2 - 1)
            weight = (outer if i else inner) * (outer if j else inner)
        else:
            i, j = tap // 4, tap % 4
            y, z = 2 * row + i - 1, 2 * column + j - 1
            weight = (inner if i % 3 else outer) * (inner if j % 3 else outer)
        if weight != 0:
            line = sample * height + tl.minimum(tl.maximum(y, 0), height - 1)
            source = x + (line * width + (z + width) % width) * channels + channel
            total += weight * _load(source, live)
    tl.store(out + index, total, live)
