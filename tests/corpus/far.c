// Linked so that the table lies above 64 KiB and the code above 128 KiB.
#include <avr/pgmspace.h>

__attribute__((section(".far_table"))) const uint8_t table[4] = {9, 0, 7, 2};

#define FAR __attribute__((section(".far_code"), noinline))

FAR uint8_t far_lookup(uint8_t s) {
    return pgm_read_byte_far(pgm_get_far_address(table) + (s & 3));
}

FAR void far_delay(uint8_t s) {
    for (volatile uint8_t left = far_lookup(s); left;) left--;
}

int main(void) { far_delay(0); }
