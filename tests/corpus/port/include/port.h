// A small vendor port, as an auditor might get it.
#ifndef PORT_H
#define PORT_H

#include <stddef.h>
#include <stdint.h>

#ifndef TAG_BYTES
#error "the build defines TAG_BYTES"
#endif

void whiten(uint8_t block[TAG_BYTES], const uint8_t key[TAG_BYTES]);
uint8_t check_tag(const uint8_t *tag, const uint8_t *expected);

#endif
