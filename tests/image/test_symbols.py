import re

import pytest
from image.programs import convert, run

from avrleak.errors import AvrleakError
from avrleak.image.listing import disassemble
from avrleak.image.load import load_image
from avrleak.image.names import demangle, matches
from avrleak.image.symbols import SymbolTable


@pytest.fixture(scope="module")
def table(firmware):
    return SymbolTable(load_image(firmware))


@pytest.fixture(scope="module")
def nm(firmware):
    lines = re.findall(r"^(\w+) \w (\S+)$", run("avr-nm", firmware), re.MULTILINE)
    return {name: int(address, 16) for address, name in lines}


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("mod3", "mod3"),
        ("ns::once", "_ZN2ns4onceEi"),
        ("_ZN2ns4onceEi", "_ZN2ns4onceEi"),
        ("ns::twice( long )", "_ZN2ns5twiceEl"),
        ("ns::scaled<3>", "_ZN2ns6scaledILi3EEEic"),
        ("__udivmodhi4", "__udivmodhi4"),
        ("helper", "helper"),
    ],
)
def test_functions_by_name(table, nm, name, symbol):
    assert table.function(name) == nm[symbol]


@pytest.mark.parametrize(
    ("label", "holder"),
    [
        ("__udivmodhi4_ep", "__udivmodhi4"),
        ("again", "bare"),
        ("after", "bare"),
        ("inner", "helper"),
        ("_ZN2ns5twiceEl", "ns::twice(long)"),
    ],
)
def test_a_label_is_never_the_function(table, nm, label, holder):
    assert table.function_at(nm[label]) == holder


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mod4", "Did you mean mod3"),
        ("ns::twice", r"ambiguous: ns::twice\(int\) is _ZN2ns5twiceEi .*ns::twice\(long\)"),
        ("key", "not a function"),
        ("0x1a5", "odd"),
        ("0x7000", "past the end"),
    ],
)
def test_functions_that_are_refused(table, name, message):
    with pytest.raises(AvrleakError, match=message):
        table.function(name)


def test_variables(table, nm):
    key = table.variable("key")
    assert (key.address, key.size, key.writable) == (nm["key"] - 0x800000, 4, True)
    assert table.variable_at(key.address + 3) == key
    assert table.variable_at(0x800) is None
    assert table.variable("0x100:16").size == table.variable("0x800100:0x10").size == 16
    for name, message in [("0x100", "needs a size"), ("0x8ff:2", "not within"), ("kye", "key")]:
        with pytest.raises(AvrleakError, match=message):
            table.variable(name)


def test_pointer_values(table, nm):
    assert table.address_value("mod3") == nm["mod3"] // 2
    assert table.address_value("key") == nm["key"] - 0x800000
    assert table.address_value("table") == nm["table"]


def test_a_stripped_image_has_addresses_for_names(firmware, nm):
    table = SymbolTable(load_image(convert(firmware, ".stripped", "-S")))
    assert table.function_at(table.function(hex(nm["mod3"]))) == hex(nm["mod3"])
    with pytest.raises(AvrleakError, match="no symbols"):
        table.function("mod3")


def test_cpp_names():
    assert (demangle("_ZN2ns1fEh"), demangle("f"), demangle("_Z")) == (
        "ns::f(unsigned char)",
        "f",
        "_Z",
    )
    assert matches("A::get", "_ZNK1A3getEv")
    assert matches("A::operator()", "_ZN1AclEv")
    assert matches("f", "_ZN12_GLOBAL__N_11fEv")
    assert not matches("f", "_ZN2ns1fEh")
    assert not matches("ns::f", "_ZN2ns1fEh.constprop.0")


@pytest.mark.parametrize("flags", [[], ["-S"], ["-O", "ihex"]])
def test_disassembly_shows_absolute_targets(firmware, nm, flags):
    start = nm["bare"]
    assert disassemble(load_image(convert(firmware, ".copy", *flags)), start, start + 8) == [
        (start, "ldi r24, 0x03"),
        (start + 2, "dec r24"),
        (start + 4, f"brne {nm['again']:#x}"),
        (start + 6, f"rcall {nm['helper']:#x}"),
    ]


def test_disassembly_finishes_a_long_instruction_and_stops_at_the_end(firmware, nm):
    image = load_image(firmware)
    assert disassemble(image, 0, 2) == [(0, f"jmp {nm['__init']:#x}")]
    assert disassemble(image, len(image.flash), len(image.flash) + 8) == []
