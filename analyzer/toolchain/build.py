"""From sources to the linked image of one cell."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..chip.parts import stand_in
from ..spec.sketches import is_for_arduino
from ..store import Store
from .flags import relaxes
from .inputs import Inputs
from .model import Build, BuildRequest, TooLarge
from .needed import link_needed
from .products import Product, find_product, remember_product, step_key, trail_names
from .runtime import refuse_for_image, runtime_assumptions, runtime_warnings
from .searches import Flags
from .support import borrowed_start_up

if TYPE_CHECKING:
    from .arduino.expansion import Arduino


def build(request: BuildRequest, store: Path) -> Build:
    """Raises BuildError, or TooLarge where the size alone prevents a link."""
    if request.code.image is not None:
        refuse_for_image(request.code)
        return Build(request.code.image, ())
    cache = Store(store)
    arduino = _arduino(request, cache)
    key = step_key(request, request, arduino and arduino.state)
    product = find_product(cache, key)
    if product is None:
        product = _link_sketch(request, arduino, cache) if arduino else link_needed(request, cache)
        remember_product(cache, key, product)
    # A sketch's key depends on more than its request.
    return _build_of(product, request, None if arduino else trail_names(product.inputs))


def _build_of(product: Product, request: BuildRequest, trails: tuple[str, ...] | None) -> Build:
    for kind, needed in (product.too_large or {}).items():
        raise TooLarge(needed, kind, trails)
    # Old binutils leave the line table as it was; new ones still leave the ranges of inlined code.
    lines_reliable = not relaxes(Flags(request.code.cflags).words)
    warnings = tuple(warning.text for warning in product.warnings)
    if borrowed_start_up(request):
        warnings += (
            f"avr-libc has no files for the {request.mcu}, so the start-up code is that of the "
            f"{stand_in(request.mcu)}",
        )
    assurance = product.assurance
    warnings += tuple(runtime_warnings(request, assurance))
    assumed = (*product.assumptions, *runtime_assumptions(request, assurance))
    image = Path(product.path)
    return Build(image, product.commands, lines_reliable, warnings, assurance, assumed, trails)


def _arduino(request: BuildRequest, cache: Store) -> "Arduino | None":
    if not is_for_arduino(request.code):
        return None
    from .arduino.expansion import Arduino

    return Arduino(request, cache)


def _link_sketch(request: BuildRequest, arduino: "Arduino", cache: Store) -> Product:
    expansion = arduino.expand()
    product = link_needed(replace(request, code=expansion.code), cache)
    inputs = Inputs.joined((product.inputs, expansion.inputs))
    return replace(product, inputs=inputs).warning(expansion.warning)
