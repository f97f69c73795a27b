#include "../internal/avr.inc"

a = 2
b = 6
gap = 10     // the bytes of one run
end = 12     // of `low`
run = 14
difference = 20
left = 24    // pairs, in this run
mask = 18

.macro each_byte first, rest, to, from
    \first \to, \from
    .irp i, 1, 2, 3
        \rest \to + \i, \from + \i
    .endr
.endm

function sntrup_sort_layer
    save_through 15
    movw YL, r24
    movw ZL, r22
    movw run, r20
    movw gap, r20
    movw end, r18
    .irp pair, gap, gap, end, end
        lsl \pair
        rol \pair + 1
    .endr
    add end, YL
    adc end + 1, YH
    movw left, run

1:  .irp i, 0, 1, 2, 3
        ldd a + \i, Y + \i
        ldd b + \i, Z + \i
    .endr
    movw difference, b
    movw difference + 2, b + 2
    each_byte sub, sbc, difference, a
    sbc mask, mask  // 0xff if b < a, by the borrow alone
    .irp i, 0, 1, 2, 3
        and difference + \i, mask
    .endr
    each_byte add, adc, a, difference
    each_byte sub, sbc, b, difference
    .irp i, 0, 1, 2, 3
        st Y+, a + \i
        st Z+, b + \i
    .endr

    sbiw left, 1
    brne 2f
    movw left, run
    add YL, gap
    adc YH, gap + 1
    add ZL, gap
    adc ZH, gap + 1
2:  cp YL, end
    cpc YH, end + 1
    brlo 1b

    restore_through 15
    ret
end_function sntrup_sort_layer
