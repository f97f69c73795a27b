// Harnesses: no parameter is secret, and avrleak.h says what is.
#include <avrleak.h>

#include "spin.h"

static struct { uint8_t key, length; } context;

static void mark_context(void) {
    AVRLEAK_SECRET(&context.key, 1);
    AVRLEAK_PUBLIC(&context.length, 1);
}

void marked_secret(void) {
    mark_context();
    spin(context.key);
}

uint8_t marked_public(void) {
    mark_context();
    spin(context.length & 3);
    return context.key;
}

uint8_t leak_before_begin(void) {
    mark_context();
    spin(context.key);
    AVRLEAK_BEGIN();
    context.key ^= 0x5c;
    AVRLEAK_END();
    return context.key;
}

void declassified(void) {
    mark_context();
    uint8_t status = context.key & 3;
    AVRLEAK_DECLASSIFY(&status, 1, "the caller is told the status");
    spin(status);
}

void beyond_declassified(void) {
    mark_context();
    uint8_t status = context.key & 3;
    AVRLEAK_DECLASSIFY(&status, 1, "the caller is told the status");
    spin(context.key & 7);
}
