"""From sources to the linked image of one cell."""

import os
from pathlib import Path

from .flags import relaxes
from .link import link
from .model import Build, BuildRequest, TooLarge
from .objects import compiler_identity, working_folder
from .plan import plan_link
from .store import Store, digest, key_of

# A cached image is only as good as the code that chose its flags and symbols.
_RECIPE = [
    os.path.join(os.path.dirname(__file__), f"{name}.py")
    for name in ("flags", "link", "objects", "plan", "symbols")
]


def build(request: BuildRequest, store: Path) -> Build:
    """Raises BuildError, or TooLarge where the size alone prevents a link."""
    if request.code.image is not None:
        return Build(request.code.image, ())
    cache = Store(store)
    recipe = [digest(path) for path in _RECIPE]
    key = key_of(request, compiler_identity(request), working_folder(request), recipe)
    product = cache.find(key)
    if product is None:
        product = link(request, plan_link(request, cache), cache)
        cache.remember(key, product)
    for kind, needed in (product.too_large or {}).items():
        raise TooLarge(needed, kind)
    # Old binutils leave the line table as it was; new ones still leave the ranges of inlined code.
    lines_reliable = not relaxes(request.code.cflags)
    return Build(Path(cache.path(product.blob)), tuple(product.commands), lines_reliable)
