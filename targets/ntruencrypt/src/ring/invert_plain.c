// NOT FOR USE: division steps that add and swap only when they have to.
#include "division_steps.h"

static void step_down(struct fg *fg, uint8_t bytes, uint8_t add, uint8_t swap) {
    uint8_t above = 0;
    for (struct fg *at = fg + bytes; at != fg;) {
        at--;
        uint8_t sum = add ? at->g ^ at->f : at->g;
        if (swap) at->f = at->g;
        at->g = (uint8_t)(above << 7) | sum >> 1;
        above = sum;
    }
}

static void step_up(struct vr *vr, uint8_t bytes, uint8_t add, uint8_t swap) {
    uint8_t below = 0;
    for (struct vr *at = vr; at != vr + bytes; at++) {
        uint8_t v = swap ? at->r : at->v;
        if (add) at->r ^= at->v;
        at->v = (uint8_t)(v << 1) | below >> 7;
        below = v;
    }
}

uint8_t ntru_invert_mod2(uint8_t inverse[NTRU_BIT_BYTES], const uint8_t a[NTRU_BIT_BYTES]) {
    division_state state;
    int16_t delta = 1;
    start_division(&state, a);
    for (uint16_t step = 0; step < STEPS; step++) {
        uint8_t add = state.fg[0].g & 1, swap = add && delta > 0;
        delta = swap ? 1 - delta : 1 + delta;
        step_down(state.fg, bytes_through(STEPS - step), add, swap);
        step_up(state.vr, bytes_through(step + 1), add, swap);
        wrap_around(&state);
    }
    finish_division(inverse, &state);
    return delta == 1 ? 0xff : 0;
}
