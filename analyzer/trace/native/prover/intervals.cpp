#include "prover/intervals.hpp"

namespace avrleak {
namespace {

AVRLEAK_INLINE Bits narrowed(Bits byte, ByteSpan span) {
    return refined(byte, common_bits(span.min(), span.max(), false).low);
}

// The carry out of a sum or a difference, as far as the operands' intervals settle it.
template <bool kSubtracts, uint32_t Size>
Bits settled_carry(Bits carry, Span<Size> a, Span<Size> b, uint32_t in) {
    if (kSubtracts ? a.max() < b.min() + in : a.min() + b.min() + in >= Size) return {0xff};
    if (kSubtracts ? a.min() >= b.max() + in : a.max() + b.max() + in < Size) return {0};
    return carry;
}

template <bool kSubtracts, uint32_t Size>
Span<Size> combined(Span<Size> a, Span<Size> b, uint32_t in) {
    const Span<Size> operand = b + Span<Size>{in, 0};
    return kSubtracts ? a - operand : a + operand;
}

}  // namespace

WordSpan Intervals::span_of_bytes(Word<Bits> word) const {
    const ByteSpan high = span(word.high), low = span(word.low);
    const uint32_t least = std::max(low.min(), word.low.min());
    const uint32_t greatest = std::min(low.max(), word.low.max());
    // On a path that no run takes, the two can contradict each other.
    if (greatest < least) return {};
    return WordSpan::from(high.start << 8 | least, (high.width << 8) + greatest - least);
}

Bits Intervals::within(Bits byte, ByteSpan span) {
    byte = narrowed(byte, span);
    if (span.width >= byte.max() - byte.min()) return byte;
    return byte.tagged(
        remember({.byte_start = uint8_t(span.start), .byte_width = uint8_t(span.width)}));
}

AVRLEAK_INLINE Bits Intervals::high_within(Bits high, uint16_t low_tag, WordSpan span) {
    const auto byte = ByteSpan::from(span.start >> 8, ((span.start & 0xff) + span.width) >> 8);
    high = narrowed(high, byte);
    if (high.known() || span.full()) return high;
    if (low_tag != 0) facts_[low_tag].word_width = uint16_t(span.width);
    return high.tagged(remember({.byte_start = uint8_t(byte.start),
                                 .byte_width = uint8_t(byte.width),
                                 .low_tag = low_tag,
                                 .word_start = uint16_t(span.start),
                                 .word_width = uint16_t(span.width)}));
}

Word<Bits> Intervals::within(Word<Bits> word, WordSpan span, ByteSpan of_low) {
    const auto byte = of_low.width < span.width ? of_low : ByteSpan::from(span.start, span.width);
    Bits low = narrowed(word.low, byte);
    if (!low.known() && !(span.full() && byte.full())) {
        low = low.tagged(
            remember({.byte_start = uint8_t(byte.start), .byte_width = uint8_t(byte.width)}));
    }
    return {low, high_within(word.high, low.tag(), span)};
}

bool Intervals::says_nothing(Bits byte) const {
    const Fact &fact = facts_[byte.tag()];
    return byte.unknown() == 0xff && fact.byte_width == 0xff && fact.word_width == 0xffff;
}

template <bool kSubtracts>
AVRLEAK_INLINE Sum<Bits> Intervals::bounded(Sum<Bits> sum, Bits a, Bits b, Bits carry) {
    const Origin &lower = origins_[carry.tag()];
    if (carry.tag() != 0 && lower.subtracts == kSubtracts) {
        const WordSpan first = span({lower.first, a}), second = span({lower.second, b});
        const uint32_t in = lower.carry_in;
        sum.carry = settled_carry<kSubtracts>(sum.carry, first, second, in);
        sum.value = high_within(sum.value, carry.tag(), combined<kSubtracts>(first, second, in));
    } else if (carry.known() && !(says_nothing(a) && says_nothing(b))) {
        const ByteSpan first = span(a), second = span(b);
        const uint32_t in = carry.min() & 1;
        const ByteSpan result = combined<kSubtracts>(first, second, in);
        const uint16_t tag =
            remember({.byte_start = uint8_t(result.start), .byte_width = uint8_t(result.width)});
        origins_[tag] = {a, b, uint16_t(in), kSubtracts};
        sum.carry = settled_carry<kSubtracts>(sum.carry, first, second, in).tagged(tag);
        sum.value = narrowed(sum.value, result);
        if (!sum.value.known()) sum.value = sum.value.tagged(tag);
    } else {
        return sum;
    }
    // What is now known of the result also tells the carries into and out of bit 7, and so V.
    const Bits inferred{shift_right(a ^ b ^ sum.value, 1).raw | (sum.carry.raw & 0x8080)};
    sum.carries = refined(sum.carries, inferred);
    return sum;
}

Sum<Bits> Intervals::add(Bits a, Bits b, Bits carry) {
    return bounded<false>(sum_of(a, b, carry), a, b, carry);
}

Sum<Bits> Intervals::subtract(Bits a, Bits b, Bits borrow) {
    return bounded<true>(difference_of(a, b, borrow), a, b, borrow);
}

Sum<Bits> Intervals::twice(Bits a, Bits carry) {
    return bounded<false>(twice_of(a, carry), a, a, carry);
}

Word<Bits> Intervals::multiply(Bits a, Bits b, Signs signs) {
    const Word<Bits> product = product_bits(a, b, signs);
    if (signs != kUnsigned || (says_nothing(a) && says_nothing(b))) return product;
    const ByteSpan first = span(a), second = span(b);
    const uint32_t least = first.min() * second.min();
    return within(product, WordSpan::from(least, first.max() * second.max() - least));
}

Word<Bits> Intervals::moved(Word<Bits> pointer, int distance) {
    const uint32_t secrecy = (pointer.low.secret() | pointer.high.secret()) != 0 ? 0xff : 0;
    const uint32_t unknown = pointer.low.unknown() | -pointer.low.unknown();
    const Word<Bits> bits{Bits::make(pointer.low.min() + distance, unknown, secrecy),
                          Bits::make(0, 0xff, secrecy)};
    return within(bits, span(pointer) + WordSpan::from(uint32_t(distance), 0));
}

void Intervals::keep_carry(Bits carry) {
    keep(origins_[carry.tag()].first);
    keep(origins_[carry.tag()].second);
}

void Intervals::end_sweep(size_t cells_seen) {
    // Few tags stay in the processor's cache, and many make a long sweep rare.
    const size_t wanted = std::min(cells_seen / 8, kUsualTags);
    if (live_.size() < wanted || (live_.size() < kMostTags && kept_ > live_.size() / 2)) {
        facts_.resize(2 * live_.size());
        origins_.resize(2 * live_.size());
        live_.resize(2 * live_.size());
    }
    next_ = 1;
    sweep_at_ = live_.size() - kSpareTags;
}

}  // namespace avrleak
