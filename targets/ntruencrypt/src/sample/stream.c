#include "../ct.h"
#include "sample.h"

// g takes the most blocks, so only the counter's last byte ever changes.
_Static_assert(NTRU_G_CANDIDATES / 8 * NTRU_CANDIDATE_BITS < 200 * NTRU_HASH_BYTES, "counter");

void ntru_stream_start(ntru_stream *stream, const uint8_t digest[NTRU_HASH_BYTES]) {
    memcpy(stream->input, digest, NTRU_HASH_BYTES);
    memset(stream->input + NTRU_HASH_BYTES, 0, 4);
    stream->used = NTRU_HASH_BYTES;
    stream->bits = 0;
    stream->bit_count = 0;
}

uint8_t ntru_stream_byte(ntru_stream *stream) {
    if (stream->used == NTRU_HASH_BYTES) {
        ntru_hash(stream->output, stream->input, sizeof stream->input);
        stream->used = 0;
        stream->input[NTRU_HASH_BYTES + 3]++;
    }
    return stream->output[stream->used++];
}

// Shifts the bits up into the candidate, since compilers make a skip of testing a single bit.
uint16_t ntru_stream_candidate(ntru_stream *stream) {
    uint32_t window = stream->bits;
    uint8_t bit_count = stream->bit_count;
    for (uint8_t i = 0; i < NTRU_CANDIDATE_BITS; i++) {
        if (bit_count == 0) {
            window |= ntru_stream_byte(stream);
            bit_count = 8;
        }
        window <<= 1;
        bit_count--;
    }
    stream->bits = (uint8_t)window;
    stream->bit_count = bit_count;
    return (uint16_t)(window >> 8);
}
