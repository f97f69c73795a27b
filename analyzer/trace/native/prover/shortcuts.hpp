// The prover's fast paths. None is needed for a proof to be right: each gives what the rule in
// machine.hpp would, or something that knows less.
#pragma once

#include "prover/memory.hpp"

namespace avrleak::shortcuts {

constexpr uint32_t kWhollyPublic = 0xff00;

// A byte that is wholly known has no tag.
template <class... Bytes>
AVRLEAK_INLINE bool are_known(const Bytes &...bytes) {
    return (bits_of(bytes).raw | ...) < 0x100;
}
template <class Byte>
AVRLEAK_INLINE uint32_t known_value(Word<Byte> word) {
    return bits_of(word.low).raw | bits_of(word.high).raw << 8;
}
template <class Byte>
AVRLEAK_INLINE uint32_t known_value(Far<Byte> far) {
    return known_value(Word<Byte>{far.low, far.high}) | bits_of(far.extended).raw << 16;
}
AVRLEAK_INLINE bool is_blank(Bits bits) { return bits.raw >> 8 == 0xff; }

// Whether a sum with a wholly unknown operand may be the low byte of `base + index`, and so is
// worth an interval. Either answer is sound.
template <class Value>
AVRLEAK_INLINE bool may_be_an_address(Bits a, Bits b, Bits carry, const Instruction *in,
                                      const Value *registers) {
    if (carry.raw >= 0x100 || (is_blank(a) && is_blank(b))) return false;
    if (in == nullptr || !in->may_begin_a_sum() || a.raw == 0 || b.raw == 0) return true;
    const Instruction &next = in[1];
    if (in->live_flags == 0 || next.makes_a_mask_of_the_carry()) return false;
    return !next.continues_a_sum() || next.d == in->d || !is_blank(bits_of(registers[next.d]));
}

template <bool kSubtracts>
AVRLEAK_INLINE Sum<Bits> known_sum(Bits a, Bits b, Bits carry) {
    const uint32_t operand = b.raw + (carry.raw & 1);
    const uint32_t total = kSubtracts ? a.raw - operand : a.raw + operand;
    return {{total & 0xff}, {(total ^ a.raw ^ b.raw) >> 1 & 0xff}, {(total >> 8 & 1) * 0xff}};
}

// With a wholly unknown operand, this stands for the sum and for its carries. Otherwise it is zero.
AVRLEAK_INLINE Bits blank_sum(Bits a, Bits b, Bits carry) {
    if (a.raw == Bits::kSecret || b.raw == Bits::kSecret) return {Bits::kSecret};
    const bool is_blank = a.raw == kWhollyPublic || b.raw == kWhollyPublic;
    return {is_blank && (a.secret() | b.secret() | carry.secret()) == 0 ? kWhollyPublic : 0};
}

// Known bits then say all there is to say of a doubled number.
AVRLEAK_INLINE bool have_no_interval(Bits a, Bits carry) {
    return (a.raw | carry.raw) <= Bits::kSecret;
}

AVRLEAK_INLINE bool product_says_nothing(Bits a, Bits b) {
    return (a.raw == Bits::kSecret && b.unknown() == 0xff) ||
           (b.raw == Bits::kSecret && a.unknown() == 0xff);
}

// What the start-up code may read is noted, so it takes no shortcut.
inline Extent room_for_wide_tables(const Job &job, const Phase &phase) {
    return {job.ram_start, phase.is_start_up ? 0 : job.ram_end - job.ram_start};
}

// The usual secret address: in RAM, and of so many places that none is worth a look. That must hold
// at each of `count` displacements, from the given one on.
AVRLEAK_INLINE bool is_in_wide_table(Word<Bits> pointer, uint16_t displacement, uint32_t count,
                                     const Intervals &intervals, Extent room) {
    if (!intervals.is_pair(pointer) || pointer.high.secret() == 0) return false;
    const WordSpan span = intervals.word_span(pointer.high);
    if (span.width < kLongestTable) return false;
    const uint32_t first = span.start + displacement;
    return first >= room.start && first + span.width + count <= room.start + room.length;
}

}  // namespace avrleak::shortcuts
