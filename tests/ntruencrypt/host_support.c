// What the host tests link beside the library: a scripted randombytes, and a look at the stack.
#include <stddef.h>
#include <string.h>
const unsigned char *supply;
size_t supply_left;
int randombytes(unsigned char *buffer, size_t length) {
    if (length > supply_left) return -1;
    memcpy(buffer, supply, length);
    supply += length, supply_left -= length;
    return 0;
}

// Calls a function of up to six arguments on a cleared stack, and copies what it leaves there.
typedef int function(size_t, size_t, size_t, size_t, size_t, size_t);
unsigned char leftovers[32768];
__attribute__((noinline)) static void take_stack(void) {
    unsigned char area[sizeof leftovers];
    __asm__ volatile("" : : "r"(area) : "memory");
    for (size_t i = 0; i < sizeof area; i++) leftovers[i] = area[i], area[i] = 0;
    __asm__ volatile("" : : "r"(area) : "memory");
}
int watch(function *called, size_t a, size_t b, size_t c, size_t d, size_t e, size_t f) {
    take_stack();
    int result = called(a, b, c, d, e, f);
    take_stack();
    return result;
}
