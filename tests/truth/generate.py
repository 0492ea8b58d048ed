#!/usr/bin/env python3
"""Write a scene's ground-truth samples as CSV, by direct iteration with MPFR.

It uses no perturbation and shares no code with the renderer. It needs gmpy2:

    tests/truth/generate.py scenes/home.toml > tests/truth/home.csv

Each row is a pixel centre of a 256x144 image: `x`, `y`, the smooth iteration count,
and log2 of the distance estimate in image heights. The last two are empty if the
point does not escape. A smaller `--samples` selects a subset of the same pixels, for
scenes that are slow to iterate.
"""

import argparse
import math
import random
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gmpy2  # type: ignore[import-untyped]  # It ships no stubs.
from gmpy2 import mpc, mpfr

WIDTH = 256
HEIGHT = 144
# The height of the view at zoom 1.
VIEW_HEIGHT = 4
DEFAULT_SAMPLE_COUNT = 512
GUARD_BITS = 160
ESCAPE_RADIUS = 2
# The smooth count and the distance estimate are evaluated beyond this radius.
BAILOUT_RADIUS = 1e10
# Rounds to 53 bits, with MPFR's exponent range. The derivative needs no more.
LOW_PRECISION = gmpy2.context()


@dataclass(frozen=True)
class Scene:
    """The keys of a scene file that determine iteration counts."""

    center: mpc
    zoom: mpfr
    iteration_limit: int
    julia_constant: mpc | None


def load_scene(path: Path) -> Scene:
    """Read a scene file, and set the working precision from its zoom."""
    keys: dict[str, Any] = tomllib.loads(path.read_text("utf-8"), parse_float=str)
    if unsupported := keys.keys() & {"transform", "rotation", "stretch"}:
        raise SystemExit(f"{path}: unsupported keys: {sorted(unsupported)}")
    if missing := {"re", "im", "zoom", "iterations"} - keys.keys():
        raise SystemExit(f"{path}: missing keys: {sorted(missing)}")
    zoom_bits = max(int(gmpy2.log2(mpfr(keys["zoom"]))), 0)
    julia = keys.get("julia")
    # Near a Julia set's critical point, the first iteration squares the pixel size.
    gmpy2.get_context().precision = zoom_bits * (2 if julia else 1) + GUARD_BITS
    return Scene(
        center=mpc(mpfr(keys["re"]), mpfr(keys["im"])),
        zoom=mpfr(keys["zoom"]),
        iteration_limit=int(keys["iterations"]),
        julia_constant=mpc(mpfr(julia[0]), mpfr(julia[1])) if julia else None,
    )


def compute_row(scene: Scene, x: int, y: int) -> str:
    """Iterate the centre of pixel (`x`, `y`), and format its CSV row."""
    pixel_size = VIEW_HEIGHT / (scene.zoom * HEIGHT)
    offset = mpc(x + 0.5 - WIDTH / 2, HEIGHT / 2 - y - 0.5)
    point = scene.center + pixel_size * offset
    if scene.julia_constant is None:
        z = mpc(0)
        c = point
        c_derivative = 1
    else:
        z = point
        c = scene.julia_constant
        c_derivative = 0
    derivative = mpc(1 - c_derivative)

    iteration = 0
    while (radius := abs(complex(z))) <= BAILOUT_RADIUS:
        if iteration >= scene.iteration_limit and radius <= ESCAPE_RADIUS:
            return f"{x},{y},,"
        product = LOW_PRECISION.mul(LOW_PRECISION.plus(z), derivative)
        derivative = LOW_PRECISION.add(LOW_PRECISION.mul_2exp(product, 1), c_derivative)
        z = z * z + c
        iteration += 1

    smooth = iteration + 1 - math.log2(math.log2(radius))
    distance = radius * math.log(radius) / abs(derivative) * scene.zoom / VIEW_HEIGHT
    return f"{x},{y},{smooth:.6f},{float(gmpy2.log2(distance)):.3f}"


def main() -> None:
    """Print the CSV for the scene named on the command line."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scene", type=Path)
    parser.add_argument("--samples", type=int, default=DEFAULT_SAMPLE_COUNT)
    arguments = parser.parse_args()
    scene = load_scene(arguments.scene)
    pixels = [(x, y) for x in range(WIDTH) for y in range(HEIGHT)]
    print("x,y,smooth,log2_distance")
    for x, y in sorted(random.Random(1).sample(pixels, arguments.samples)):
        print(compute_row(scene, x, y), flush=True)


if __name__ == "__main__":
    main()
