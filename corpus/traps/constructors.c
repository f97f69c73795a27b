// Start-up code changes what the calls do. Volatile, or clang would run it while compiling.
#include "spin.h"

static volatile uint8_t exposed_at_first = 0xff, exposed_later;

__attribute__((constructor)) static void start_up(void) {
    exposed_at_first = 0;
    exposed_later = 0xff;
}

void closed_by_constructor(uint8_t s) { spin(s & exposed_at_first); }

void opened_by_constructor(uint8_t s) { spin(s & exposed_later); }
