// A byte for each lane. Included once for each vector width, with AVRLEAK_VECTOR_BYTES set.
#pragma once

#include "avr/semantics.hpp"
#include "lanes/groups.hpp"

namespace avrleak {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

constexpr size_t kLanes = 64;
constexpr size_t kVectorBytes = AVRLEAK_VECTOR_BYTES, kVectors = kLanes / kVectorBytes;
using Vector [[gnu::vector_size(kVectorBytes)]] = uint8_t;
using SignedVector [[gnu::vector_size(kVectorBytes)]] = int8_t;
using WideVector [[gnu::vector_size(kVectorBytes)]] = uint16_t;
using SignedWideVector [[gnu::vector_size(kVectorBytes)]] = int16_t;

struct alignas(kLanes) Lanes {  // one line of the cache
    Vector part[kVectors];

    static AVRLEAK_INLINE Lanes constant(uint8_t value) {
        Lanes result;
        AVRLEAK_EACH_VECTOR(i) result.part[i] = Vector{} + value;
        return result;
    }
    AVRLEAK_INLINE uint8_t &operator[](size_t lane) {
        return reinterpret_cast<uint8_t *>(part)[lane];
    }
    AVRLEAK_INLINE uint8_t operator[](size_t lane) const {
        return reinterpret_cast<const uint8_t *>(part)[lane];
    }
};

AVRLEAK_INLINE uint8_t low_byte(unsigned value) { return uint8_t(value); }

// clang-format off
AVRLEAK_LANEWISE(operator&(const Lanes &a, const Lanes &b), a.part[i] & b.part[i])
AVRLEAK_LANEWISE(operator|(const Lanes &a, const Lanes &b), a.part[i] | b.part[i])
AVRLEAK_LANEWISE(operator^(const Lanes &a, const Lanes &b), a.part[i] ^ b.part[i])
AVRLEAK_LANEWISE(operator+(const Lanes &a, const Lanes &b), a.part[i] + b.part[i])
AVRLEAK_LANEWISE(operator-(const Lanes &a, const Lanes &b), a.part[i] - b.part[i])
AVRLEAK_LANEWISE(operator~(const Lanes &a), ~a.part[i])
AVRLEAK_LANEWISE(copied(const Lanes &a), a.part[i])
AVRLEAK_LANEWISE(is_zero(const Lanes &a), a.part[i] == 0)
AVRLEAK_LANEWISE(spread(const Lanes &a, unsigned n), SignedVector(WideVector(a.part[i]) << (7 - n)) < 0)
AVRLEAK_LANEWISE(shift_left(const Lanes &a, unsigned n), Vector(WideVector(a.part[i]) << n) & low_byte(0xff << n))
AVRLEAK_LANEWISE(shift_right(const Lanes &a, unsigned n), Vector(WideVector(a.part[i]) >> n) & low_byte(0xff >> n))
// clang-format on

// `a` where a flag is set, and `b` elsewhere.
#if AVRLEAK_VECTOR_BYTES == 32
AVRLEAK_LANEWISE(chosen(const Lanes &flag, const Lanes &a, const Lanes &b),
                 _mm256_blendv_epi8(__m256i(b.part[i]), __m256i(a.part[i]), __m256i(flag.part[i])))
#else
AVRLEAK_LANEWISE(chosen(const Lanes &flag, const Lanes &a, const Lanes &b),
                 b.part[i] ^ ((a.part[i] ^ b.part[i]) & flag.part[i]))
#endif

// The lanes in which a flag is set.
AVRLEAK_INLINE LaneSet lanes_of(const Lanes &flag) {
    LaneSet set = 0;
#if AVRLEAK_VECTOR_BYTES == 32
    AVRLEAK_EACH_VECTOR(i)
    set |= LaneSet(uint32_t(_mm256_movemask_epi8(__m256i(flag.part[i])))) << 32 * i;
#elif defined(__SSE2__)
    AVRLEAK_EACH_VECTOR(i)
    set |= LaneSet(uint32_t(_mm_movemask_epi8(__m128i(flag.part[i])))) << 16 * i;
#else
    const Lanes stored = flag;
    for (size_t lane = 0; lane < kLanes; ++lane) set |= LaneSet(stored[lane] & 1) << lane;
#endif
    return set;
}

// Vectors have no byte multiplication, so even and odd lanes are multiplied as words.
AVRLEAK_INLINE Word<Lanes> lane_products(const Lanes &a, const Lanes &b, Signs signs) {
    Word<Lanes> product;
    AVRLEAK_EACH_VECTOR(i) {
        const auto x = WideVector(a.part[i]), y = WideVector(b.part[i]);
        WideVector x_even = x & 0xff, x_odd = x >> 8, y_even = y & 0xff, y_odd = y >> 8;
        if (signs != kUnsigned) {
            x_even = WideVector(SignedWideVector(x << 8) >> 8);
            x_odd = WideVector(SignedWideVector(x) >> 8);
        }
        if (signs == kBothSigned) {
            y_even = WideVector(SignedWideVector(y << 8) >> 8);
            y_odd = WideVector(SignedWideVector(y) >> 8);
        }
        const WideVector even = x_even * y_even, odd = x_odd * y_odd;
        product.low.part[i] = Vector((even & 0xff) | odd << 8);
        product.high.part[i] = Vector(even >> 8 | (odd & 0xff00));
    }
    return product;
}

}  // namespace
}  // namespace avrleak
