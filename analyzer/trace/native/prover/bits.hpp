// The prover's byte: each bit is known, public or secret.
//
// Two runs with equal public inputs agree on every bit that is not secret, and all runs agree on
// the known ones. Every operation here keeps that true.
#pragma once

#include <bit>

#include "run/terms.hpp"
#include "run/values.hpp"

namespace avrleak {

struct Bits {
    // Bits 0-7: the value where it is known, the secrecy where it is not. Bits 8-15: which bits
    // are unknown. Bits 16-31: a tag that names an interval, or 0 (see intervals.hpp).
    uint32_t raw = 0;

    static constexpr uint32_t kSecret = 0xffff;

    static AVRLEAK_INLINE Bits constant(uint8_t value) { return {value}; }
    static AVRLEAK_INLINE Bits make(uint32_t ones, uint32_t unknown, uint32_t secret) {
        unknown &= 0xff;
        return {unknown << 8 | (ones & ~unknown & 0xff) | (secret & unknown)};
    }

    AVRLEAK_INLINE uint32_t unknown() const { return raw >> 8 & 0xff; }
    AVRLEAK_INLINE uint32_t secret() const { return raw & unknown(); }
    AVRLEAK_INLINE uint32_t min() const { return raw & ~unknown() & 0xff; }
    AVRLEAK_INLINE uint32_t max() const { return (raw | raw >> 8) & 0xff; }
    AVRLEAK_INLINE bool known() const { return unknown() == 0; }
    AVRLEAK_INLINE uint16_t tag() const { return uint16_t(raw >> 16); }
    AVRLEAK_INLINE Bits tagged(uint16_t tag) const {
        return {(raw & 0xffff) | uint32_t(tag) << 16};
    }
    AVRLEAK_INLINE Bits classified() const { return {raw | unknown()}; }
    AVRLEAK_INLINE Bits declassified() const { return {raw & ~unknown()}; }
    AVRLEAK_INLINE bool allows(uint32_t value) const {
        return (value & ~unknown() & 0xff) == min();
    }

    bool operator==(const Bits &) const = default;
};

AVRLEAK_INLINE Bits operator~(Bits a) { return {(a.raw & 0xffff) ^ (~a.unknown() & 0xff)}; }

AVRLEAK_INLINE Bits operator&(Bits a, Bits b) {
    if ((a.raw & b.raw) == Bits::kSecret) return {Bits::kSecret};
    if (b.raw < 0x100) {
        const Bits masked{a.raw & b.raw * 0x101};
        if (a.tag() == 0) [[likely]]
            return masked;
        // A mask that clears nothing leaves the same number, which keeps its interval.
        return masked == a.tagged(0) ? a : masked;
    }
    const uint32_t ones = a.min() & b.min();
    return Bits::make(ones, a.max() & b.max() & ~ones, a.secret() | b.secret());
}

AVRLEAK_INLINE Bits operator|(Bits a, Bits b) {
    // Beside a known zero, each bit stays what it is.
    if ((a.max() & b.max()) == 0) [[likely]]
        return {(a.raw | b.raw) & 0xffff};
    const uint32_t ones = a.min() | b.min();
    return Bits::make(ones, (a.unknown() | b.unknown()) & ~ones, a.secret() | b.secret());
}

AVRLEAK_INLINE Bits operator^(Bits a, Bits b) {
    if (a.raw == Bits::kSecret || b.raw == Bits::kSecret) [[likely]]
        return {Bits::kSecret};
    return Bits::make(a.raw ^ b.raw, a.unknown() | b.unknown(), a.secret() | b.secret());
}

AVRLEAK_INLINE Bits shift_left(Bits a, unsigned n) {
    return {a.raw << n & (0xffU << n & 0xff) * 0x101};
}
AVRLEAK_INLINE Bits shift_right(Bits a, unsigned n) { return {a.raw >> n & (0xffU >> n) * 0x101}; }
AVRLEAK_INLINE Bits spread(Bits a, unsigned n) { return {(a.raw >> n & 0x101) * 0xff}; }

AVRLEAK_INLINE Bits is_zero(Bits a) {
    if (a.raw < 0x100) return {a.raw == 0 ? 0xffU : 0U};
    if (a.min() != 0) return {0};
    return Bits::make(0xff, a.known() ? 0 : 0xff, a.secret() != 0 ? 0xff : 0);
}

// Either byte. If a secret makes the choice, whatever is not the same known bit in both is secret.
AVRLEAK_INLINE Bits either(Bits a, Bits b, bool secret_choice) {
    return Bits::make(a.min(), a.unknown() | b.unknown() | (a.min() ^ b.min()),
                      secret_choice ? 0xff : a.secret() | b.secret());
}

inline uint32_t variable_line(Listing &listing, Bits bits) {
    return append(listing, {TermOp::Variable, {}, bits.tagged(0).raw});
}

// `a`, with the bits that `b` knows of the same byte.
AVRLEAK_INLINE Bits refined(Bits a, Bits b) {
    return Bits::make(a.min() | b.min(), a.unknown() & b.unknown(), a.secret());
}

AVRLEAK_INLINE uint32_t carries_of(uint32_t a, uint32_t b, uint32_t carry) {
    return ((a + b + carry) ^ a ^ b) >> 1;
}

// A carry grows with every input bit, so it is known where the least and the greatest inputs
// give the same one. Secrecy runs upwards from a secret bit for as long as carries are unknown.
AVRLEAK_INLINE Sum<Bits> sum_of(Bits a, Bits b, Bits carry) {
    const uint32_t least = carries_of(a.min(), b.min(), carry.min() & 1);
    const uint32_t unknown = least ^ carries_of(a.max(), b.max(), carry.max() & 1);
    const uint32_t seeds = (a.secret() | b.secret() | (carry.secret() & 1)) & unknown;
    const Bits carries = Bits::make(least, unknown, ((unknown + seeds) ^ unknown) | seeds);
    const Bits carried_in{shift_left(carries, 1).raw | (carry.raw & 0x101)};
    return {a ^ b ^ carried_in, carries, spread(carries, 7)};
}

// a - b - borrow is a + ~b + ~borrow, with every carry inverted.
AVRLEAK_INLINE Sum<Bits> difference_of(Bits a, Bits b, Bits borrow) {
    const Sum<Bits> sum = sum_of(a, ~b, ~borrow);
    return {sum.value, ~sum.carries, ~sum.carry};
}

AVRLEAK_INLINE Sum<Bits> twice_of(Bits a, Bits carry) {
    return {{shift_left(a, 1).raw | (carry.raw & 0x101)}, a.tagged(0), spread(a, 7)};
}

// The bits that all numbers from `least` to `greatest` share.
inline Word<Bits> common_bits(uint32_t least, uint32_t greatest, bool secret) {
    const uint32_t unknown = (1U << std::bit_width(least ^ greatest)) - 1;
    const uint32_t secrecy = secret ? 0xff : 0;
    return {Bits::make(least, unknown, secrecy), Bits::make(least >> 8, unknown >> 8, secrecy)};
}

inline Word<Bits> product_bits(Bits a, Bits b, Signs signs) {
    if (a.max() == 0 || b.max() == 0 || (a.known() && b.known())) {
        const uint16_t product = product_of(uint8_t(a.min()), uint8_t(b.min()), signs);
        return {Bits::constant(uint8_t(product)), Bits::constant(uint8_t(product >> 8))};
    }
    const bool secret = (a.secret() | b.secret()) != 0;
    const bool may_be_negative = signs != kUnsigned && (a.max() | b.max()) >= 0x80;
    const Word<Bits> range = may_be_negative
                                 ? common_bits(0, 0xffff, secret)
                                 : common_bits(a.min() * b.min(), a.max() * b.max(), secret);
    const uint32_t possible = ~0U << (std::countr_zero(a.max()) + std::countr_zero(b.max()));
    return {range.low & Bits::constant(uint8_t(possible)),
            range.high & Bits::constant(uint8_t(possible >> 8))};
}

}  // namespace avrleak
