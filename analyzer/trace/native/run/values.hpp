// What instructions and machines hand each other, whatever a machine's byte is.
#pragma once

#include <cstdint>

#if defined(__SANITIZE_ADDRESS__) || defined(AVRLEAK_SMALL_CODE)
#define AVRLEAK_INLINE inline  // instrumenting every forced copy takes minutes
#else
#define AVRLEAK_INLINE inline __attribute__((always_inline))
#endif
#define AVRLEAK_NOINLINE __attribute__((noinline))

namespace avrleak {

// With 16 bytes, g++ returns one in registers without going through the stack.
template <class Byte>
struct alignas(alignof(Byte) > 16 ? alignof(Byte) : 16) Sum {
    Byte value;
    Byte carries;  // bit i is the carry, or the borrow, out of bit i
    Byte carry;    // the one out of bit 7, as a flag
};

template <class Byte>
struct Word {
    Byte low, high;
};

// A flash address or a jump target.
template <class Byte>
struct Far {
    Byte low, high, extended;
};

template <class Byte>
struct Loaded {
    Byte value;
    int delay = 0;  // cycles, beyond those of a load from RAM
};

enum Signs : uint8_t { kUnsigned = 0, kFirstSigned = 1, kBothSigned = 3 };

// The product of two bytes, for machines that know both.
AVRLEAK_INLINE uint16_t product_of(uint8_t a, uint8_t b, Signs signs) {
    const int first = signs == kUnsigned ? int(a) : int(int8_t(a));
    const int second = signs == kBothSigned ? int(int8_t(b)) : int(b);
    return uint16_t(first * second);
}

}  // namespace avrleak
