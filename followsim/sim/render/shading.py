"""Turns the rasteriser's triangle map into a colour image, one row at a time.

Each visible pixel is shaded once. Perspective, mip level and light are exact at the ends of short
runs and interpolated between them, with the three channels in the 16-bit lanes of one integer.
"""

import numpy as np
from numpy import uint64

from followsim.core.geometry import Array
from followsim.core.jit import inlined, kernel
from followsim.sim.render.atlas import LEVEL_STARTS, SIDE, SIDE_BITS

NOISE_UNIT = 64
"""The spread of the integers in the noise bank."""
MAX_BLUR_PX = 16
_RUN, _FLOOR_RUN = 32, 16
_WHITE = 4096
"""Full light, and full brightness in a row that is being developed."""


@inlined
def _fit_planes(projected: Array, corners: Array, uv: Array, lights: Array, planes: Array) -> None:
    """Fit 1/z, u/z, v/z and the three lights over z, each as a x + b y + c on the screen."""
    planes.fill(0)
    for corner in range(3):
        i, j, k = corners[corner], corners[(corner + 1) % 3], corners[(corner + 2) % 3]
        a = projected[j, 1] * projected[k, 2] - projected[j, 2] * projected[k, 1]
        b = projected[j, 2] * projected[k, 0] - projected[j, 0] * projected[k, 2]
        c = projected[j, 0] * projected[k, 1] - projected[j, 1] * projected[k, 0]
        weight = 1 / (a * projected[i, 0] + b * projected[i, 1] + c * projected[i, 2])
        for index in range(6):
            if index < 3:
                value = weight * (SIDE * uv[i, index - 1] if index else 1.0)
            else:
                value = weight * lights[i, index - 3]
            planes[index, 0] += value * a
            planes[index, 1] += value * b
            planes[index, 2] += value * c


@inlined
def _floor_shade(shade: Array, to_floor: Array, x: float, y: float) -> float:
    scale = 1 / (to_floor[2, 0] * x + to_floor[2, 1] * y + to_floor[2, 2])
    u = (to_floor[0, 0] * x + to_floor[0, 1] * y + to_floor[0, 2]) * scale
    v = (to_floor[1, 0] * x + to_floor[1, 1] * y + to_floor[1, 2]) * scale
    if not (0 <= u < shade.shape[0] - 1 and 0 <= v < shade.shape[1] - 1):
        return 0.62
    i, j, one = uint64(int(u)), uint64(int(v)), uint64(1)
    u, v = u - int(u), v - int(v)
    low = shade[i, j] + u * (shade[i + one, j] - shade[i, j])
    return low + v * (shade[i, j + one] + u * (shade[i + one, j + one] - shade[i, j + one]) - low)


@inlined
def _lane(light: float) -> int:
    return min(max(int(light), 64), 15 * _WHITE)


@inlined
def _lanes(red: int, green: int, blue: int) -> uint64:
    return uint64(red + (green << 16) + (blue << 32))


@kernel
def _develop(
    colours: Array, lights: Array, blur_px: int, noise: Array, sigma: int, out: Array
) -> None:
    """Light, smear and add noise to one row of lanes, and write it as RGB bytes."""
    count, margin = len(lights), 4 * MAX_BLUR_PX
    for i in range(count):
        value = np.uint16((np.uint32(colours[i]) * np.uint32(lights[i])) >> 16)
        lights[i] = value if value < _WHITE else _WHITE - 1
    if blur_px > 1:
        colours.fill(0)
        for tap in range(blur_px):
            source = lights[margin + 4 * (tap - blur_px // 2) :]
            for i in range(count - 2 * margin):
                colours[i] += source[i]
        share, target = np.uint16(65535 // blur_px), lights[margin:]
        for i in range(count - 2 * margin):
            target[i] = (np.uint32(colours[i]) * np.uint32(share)) >> 16
    levels, spread, rgba = lights[margin:], np.int16(sigma), colours.view(np.uint8)
    for i in range(count - 2 * margin):
        grain = np.int16(noise[i] * spread) >> 4
        level = np.int16(np.int16(levels[i]) + np.int16(grain) + 8) >> 4
        rgba[i] = min(max(np.int16(level), np.int16(0)), np.int16(255))
    for x in range(len(out) // 3):
        out[3 * x], out[3 * x + 1], out[3 * x + 2] = rgba[4 * x], rgba[4 * x + 1], rgba[4 * x + 2]


@kernel
def shade(
    nearest: Array,
    surfaces: tuple[Array, Array, Array, Array, Array, Array],
    floor: tuple[int, Array, Array],
    exposure: tuple[float, int, float, Array, Array],
    image: Array,
) -> None:
    """Fill `image`, (height, 3 * width) bytes.

    `surfaces`: projected vertices, triangles, uv, vertex lights, triangles' textures, texels.
    `floor`: how many of the first triangles are floor, its shade, the homography onto that.
    `exposure`: gain, blur in pixels, noise in levels, the noise bank, each row's offset into it.
    """
    projected, triangles, uv, vertex_lights, textures, texels = surfaces
    floor_end, floor_shade, to_floor = floor
    gain, blur_px, sigma, noise, offsets = exposure
    height, width = nearest.shape
    fitted = np.zeros(len(triangles), np.bool_)
    planes = np.empty((len(triangles), 6, 3))
    colours = np.zeros(width + 2 * MAX_BLUR_PX, np.uint64)
    lights = np.zeros(width + 2 * MAX_BLUR_PX, np.uint64)
    for y in range(height):
        left = 0
        while left < width:
            triangle, end = nearest[y, uint64(left)], left + 1
            while end < width and nearest[y, uint64(end)] == triangle:
                end += 1
            if triangle < 0:
                for x in range(left, end):
                    lights[x + MAX_BLUR_PX] = 0
                left = end
                continue
            t = uint64(triangle)
            if not fitted[t]:
                _fit_planes(projected, triangles[t], uv, vertex_lights, planes[t])
                fitted[t] = True
            run = _FLOOR_RUN if triangle < floor_end else _RUN
            u0 = v0 = 0.0
            r0 = g0 = b0 = 0
            right = left
            while True:
                # The span's last sample is its last pixel, which still lies on the triangle.
                x = min(right, end - 1)
                z = 1 / (planes[t, 0, 0] * x + planes[t, 0, 1] * y + planes[t, 0, 2])
                u1 = (planes[t, 1, 0] * x + planes[t, 1, 1] * y + planes[t, 1, 2]) * z
                v1 = (planes[t, 2, 0] * x + planes[t, 2, 1] * y + planes[t, 2, 2]) * z
                lit = z * gain * _WHITE
                if triangle < floor_end:
                    lit *= _floor_shade(floor_shade, to_floor, x, y)
                r1 = _lane((planes[t, 3, 0] * x + planes[t, 3, 1] * y + planes[t, 3, 2]) * lit)
                g1 = _lane((planes[t, 4, 0] * x + planes[t, 4, 1] * y + planes[t, 4, 2]) * lit)
                b1 = _lane((planes[t, 5, 0] * x + planes[t, 5, 1] * y + planes[t, 5, 2]) * lit)
                if right > left:
                    across = (planes[t, 1, 0] - u1 * planes[t, 0, 0]) ** 2
                    across += (planes[t, 2, 0] - v1 * planes[t, 0, 0]) ** 2
                    down = (planes[t, 1, 1] - u1 * planes[t, 0, 1]) ** 2
                    down += (planes[t, 2, 1] - v1 * planes[t, 0, 1]) ** 2
                    footprint, level = (across + down) * z * z, 0
                    while footprint > 4 and level < SIDE_BITS:
                        footprint, level = footprint / 4, level + 1
                    per_pixel, to_fixed = 1 / max(x - left, 1), 65536 >> level
                    u, du = int(u0 * to_fixed) - 32768, int((u1 - u0) * per_pixel * to_fixed)
                    v, dv = int(v0 * to_fixed) - 32768, int((v1 - v0) * per_pixel * to_fixed)
                    light = _lanes(r0, g0, b0)
                    dr, dg, db = (r1 - r0) * per_pixel, (g1 - g0) * per_pixel, (b1 - b0) * per_pixel
                    step = _lanes(int(dr), int(dg), int(db))
                    base = uint64(textures[t] * LEVEL_STARTS[-1] + LEVEL_STARTS[level])
                    mask, stride = uint64((SIDE >> level) - 1), uint64((SIDE >> level) + 1)
                    one, four = uint64(1), uint64(4)
                    for pixel in range(uint64(left + MAX_BLUR_PX), uint64(right + MAX_BLUR_PX)):
                        at = base + (uint64(v >> 16) & mask) * stride + (uint64(u >> 16) & mask)
                        fu, fv = uint64((u >> 12) & 15), uint64((v >> 12) & 15)
                        top = (texels[at] << four) + (texels[at + one] - texels[at]) * fu
                        at += stride
                        bottom = (texels[at] << four) + (texels[at + one] - texels[at]) * fu
                        colours[pixel], lights[pixel] = (top << four) + (bottom - top) * fv, light
                        u, v, light = u + du, v + dv, light + step
                    left = right
                if right == end:
                    break
                u0, v0, r0, g0, b0 = u1, v1, r1, g1, b1
                right = min(left + run, end)
        for x in range(MAX_BLUR_PX):
            first, last = MAX_BLUR_PX, width + MAX_BLUR_PX - 1
            colours[x], colours[last + 1 + x] = colours[first], colours[last]
            lights[x], lights[last + 1 + x] = lights[first], lights[last]
        spread = int(sigma * 256 / NOISE_UNIT + 0.5)
        lanes = (colours.view(np.uint16), lights.view(np.uint16))
        _develop(lanes[0], lanes[1], blur_px, noise[offsets[y] :], spread, image[y])
