"""What to do about a leak. A hint is advice; it plays no part in a verdict."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..result import Finding
from .evidence import source_text


class Hint(NamedTuple):
    text: str
    example: str = ""  # a function of corpus/leaks that follows the advice


_SHIFT_LOOP = Hint(
    "A shift by a secret count is a loop. Shift by 1, 2, 4 and 8, and select each by a mask.",
    "shift_fixed",
)

_SHIFT_BY_A_NAME = re.compile(r"(<<|>>)=?[\s(]*(\d+\s*[-+*&][\s(]*)?[a-z_]")
_CONDITION = re.compile(r"\b(if|for|while|switch|bool)\b|[?!]|==|&&|\|\||(?<![-<>])[<>](?![<>])")
_FLOATING_POINT = (
    r"^__(\w+[sd]f\d?x?|fix\w+|fp_\w+)$|^(sqrt|pow|exp|log|floor|ceil|l?round|fmod)f?$"
    r"|^__aeabi_(c?[fd][a-z]|[fd]2|u?[il]2[fd])"
)
_LENGTH, _SWITCH = r"^(mem|str)[a-z]+(_P)?$", r"^__tablejump"

# The first match wins: floating point comes first, as __mulsf3 and __divsf3 also match below.
_BY_HELPER = {
    _FLOATING_POINT: Hint(
        "Floating point is library code that branches on its operands. Use fixed point.",
        "float_scale_fixed",
    ),
    r"^__u?(div|mod)|^l?div$": Hint(
        "Division is a library loop on AVR. Reduce by folding, or multiply by a reciprocal.",
        "mod3_fixed",
    ),
    r"^__(us)?mul(hisi|shisi|ohisi|sidi|sqipsi)3": Hint(
        "A signed widening product branches on the sign. Multiply unsigned, and correct by a mask.",
        "signed_product_fixed",
    ),
    r"^__u?mul": Hint(
        "This product is a library routine that branches on its operands, and compilers also "
        "make one from a mask. Hide the mask from the optimiser, or add by masks in a fixed loop.",
        "product16_fixed",
    ),
    r"^__(ashl|ashr|lshr|rotl)": _SHIFT_LOOP,
    r"^__(clz|ctz|ffs|clrsb|popcount|parity)|^ffsl*$": Hint(
        "This routine's time depends on the bits that it counts. Count with masks and additions.",
        "bit_length_fixed",
    ),
    r"^(mem|strn?(case)?|b)cmp(_P)?$": Hint(
        "This comparison stops at the first difference. OR all the differences together.",
        "equal_fixed",
    ),
    _LENGTH: Hint(
        "This routine's time depends on a length or on the bytes. Process a fixed, public length.",
        "prefix_fixed",
    ),
    _SWITCH: Hint(
        "A switch on a secret is a jump. Compute every case, and select by a mask.", "choice_fixed"
    ),
}
_HELPER = Hint("This library routine is not constant-time. Replace it where it sees a secret.")
_BY_KIND = {
    "branch": Hint(
        "Select by a mask, and run loops a fixed number of times. If the source does so, "
        "the compiler made this branch, so hide the mask from the optimiser.",
        "magnitude_fixed",
    ),
    "skip": Hint(
        "A skip is a branch, and compilers make one from a bit test or a sign extension. "
        "Make the mask by arithmetic, and hide it from the optimiser.",
        "bit_mask_fixed",
    ),
    "jump": Hint(
        "The jump's target depends on the secret. Compute every case, and select by a mask.",
        "choice_fixed",
    ),
    "return": Hint("The return address depends on the secret. Look for a store past a buffer."),
    "load": Hint(
        "On this core, memories differ in speed, and the secret chooses among them. "
        "Keep all that the pointer can reach in RAM, or all of it in flash."
    ),
    "store": Hint(
        "This store's address depends on the secret. Mask the index so that it stays in one buffer."
    ),
}

# On a Cortex-M0 these are tried first.
_BY_ARM_HELPER = {
    _FLOATING_POINT: _BY_HELPER[_FLOATING_POINT],
    r"^__(aeabi_u?[il]|gnu_u?l|u?)(div|mod)|^l{0,2}div$": Hint(
        "This core has no divider, so division is a library loop. Reduce by folding, or multiply "
        "by a reciprocal whose product fits 32 bits.",
        "mod3_fixed",
    ),
    r"^__(aeabi_lmul|muldi3)$": Hint(
        "The core's product has 32 bits, and the library's wider one branches on a carry. "
        "Multiply halves of 16 bits, and add them so that no sum overflows."
    ),
    r"^__(aeabi_(llsl|llsr|lasr)|ashl|ashr|lshr)": Hint(
        "A shift of 64 bits by a secret count branches on whether it reaches 32. Shift the two "
        "words, which takes one cycle for any count, and select by a mask."
    ),
    r"^__(aeabi_u?lcmp|u?cmpdi2)$": Hint(
        "This comparison branches on the upper words. Compare each word by a mask, and join those."
    ),
    r"^__aeabi_mem": _BY_HELPER[_LENGTH],
    r"^__gnu_thumb1_case": _BY_HELPER[_SWITCH],
}
_BY_ARM_KIND = {
    "branch": Hint(
        "Select by a mask, and run loops a fixed number of times. This core has no conditional "
        "move, so a comparison is often a branch too, and clang may make one from a mask that is "
        "not hidden from the optimiser.",
        "magnitude_fixed",
    ),
}


def _examples(*tables: dict[str, Hint]) -> frozenset[str]:
    return frozenset(one.example for table in tables for one in table.values() if one.example)


EXAMPLES = _examples(_BY_HELPER, _BY_KIND, _BY_ARM_HELPER, _BY_ARM_KIND)


def hint(finding: Finding, on_arm: bool = False) -> Hint:
    for routine in library_routines(finding):
        if advice := _for_routine(routine, on_arm):
            return advice
    if finding.helper:
        return _HELPER
    if on_arm:
        return (_BY_KIND | _BY_ARM_KIND)[finding.kind]
    return _SHIFT_LOOP if _is_shift_loop(finding) else _BY_KIND[finding.kind]


@lru_cache(maxsize=1024)
def _for_routine(routine: str, on_arm: bool) -> Hint | None:
    by_helper = (*_BY_ARM_HELPER.items(), *_BY_HELPER.items()) if on_arm else _BY_HELPER.items()
    return next((advice for pattern, advice in by_helper if re.search(pattern, routine)), None)


def library_routines(finding: Finding) -> list[str]:
    """The one that the user's code calls, and then the one with the guilty instruction."""
    helper, symbol = finding.helper, finding.symbol
    routines = [helper] if helper else []
    if symbol and (symbol == helper or not finding.caller or symbol.startswith("__")):
        routines.append(symbol)
    return routines


def is_floating_point(finding: Finding) -> bool:
    return any(map(_is_floating_point, library_routines(finding)))


@lru_cache(maxsize=1024)
def _is_floating_point(routine: str) -> bool:
    return bool(re.search(_FLOATING_POINT, routine))


def is_shift_in_line(finding: Finding) -> bool:
    return not library_routines(finding) and _is_shift_loop(finding)


def _is_shift_loop(finding: Finding) -> bool:
    """On AVR, compilers count a variable shift down with dec, and branch on the sign.

    From 32 bits on, clang writes a loop like any other, which only the source tells apart.
    """
    if finding.instruction.startswith(("brpl", "brmi")):
        before = [line.text for line in finding.disassembly if line.address < finding.address]
        return bool(before) and before[-1].strip().startswith("dec")
    source = source_text(finding) if finding.instruction.startswith(("breq", "brne")) else ""
    return bool(_SHIFT_BY_A_NAME.search(source)) and not _CONDITION.search(source)
