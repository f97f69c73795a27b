#include "intervals.hpp"

namespace avrleak {
namespace {

Bits narrowed(Bits byte, ByteSpan span) {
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

WordSpan Intervals::span(Word<Bits> word) const {
    if (is_pair(word)) return word_span(word.high);
    const ByteSpan high = span(word.high), low = span(word.low);
    const uint32_t least = std::max(low.min(), word.low.min());
    const uint32_t greatest = std::min(low.max(), word.low.max());
    // On a path that no run takes, the two can contradict each other.
    if (greatest < least) return {};
    return WordSpan::from(high.start << 8 | least, (high.width << 8) + greatest - least);
}

uint16_t Intervals::remember(const Fact &fact) {
    if (!free_.empty()) {
        const uint16_t tag = free_.back();
        free_.pop_back();
        facts_[tag] = fact;
        return tag;
    }
    if (facts_.size() == kMostTags) return 0;  // to forget is always sound
    facts_.push_back(fact);
    return uint16_t(facts_.size() - 1);
}

Bits Intervals::within(Bits byte, ByteSpan span) {
    byte = narrowed(byte, span);
    if (span.width >= byte.max() - byte.min()) return byte;
    return byte.tagged(
        remember({.byte_start = uint8_t(span.start), .byte_width = uint8_t(span.width)}));
}

Bits Intervals::high_within(Bits high, uint16_t low_tag, WordSpan span) {
    const auto byte = ByteSpan::from(span.start >> 8, ((span.start & 0xff) + span.width) >> 8);
    high = narrowed(high, byte);
    if (high.known() || span.full()) return high;
    if (low_tag != 0) facts_[low_tag].paired = true;
    return high.tagged(remember({.byte_start = uint8_t(byte.start),
                                 .byte_width = uint8_t(byte.width),
                                 .low_tag = low_tag,
                                 .word_start = uint16_t(span.start),
                                 .word_width = uint16_t(span.width)}));
}

Word<Bits> Intervals::within(Word<Bits> word, WordSpan span) {
    const auto byte = ByteSpan::from(span.start, span.width);
    Bits low = narrowed(word.low, byte);
    if (!low.known() && !span.full()) {
        low = low.tagged(
            remember({.byte_start = uint8_t(byte.start), .byte_width = uint8_t(byte.width)}));
    }
    return {low, high_within(word.high, low.tag(), span)};
}

bool Intervals::says_nothing(Bits byte) const {
    const Fact &fact = facts_[byte.tag()];
    return byte.unknown() == 0xff && fact.byte_width == 0xff && !fact.paired;
}

template <bool kSubtracts>
AVRLEAK_INLINE Sum<Bits> Intervals::bounded(Sum<Bits> sum, Bits a, Bits b, Bits carry) {
    const Fact &lower = facts_[carry.tag()];
    if (carry.tag() != 0 && lower.subtracts == kSubtracts) {
        const WordSpan first = span({lower.first, a}), second = span({lower.second, b});
        const uint32_t in = lower.carry_in;
        sum.carry = settled_carry<kSubtracts>(sum.carry, first, second, in);
        sum.value = high_within(sum.value, carry.tag(), combined<kSubtracts>(first, second, in));
    } else if (carry.known() && !(says_nothing(a) && says_nothing(b))) {
        const ByteSpan first = span(a), second = span(b);
        const uint32_t in = carry.min() & 1;
        const ByteSpan result = combined<kSubtracts>(first, second, in);
        const uint16_t tag = remember({.byte_start = uint8_t(result.start),
                                       .byte_width = uint8_t(result.width),
                                       .first = a,
                                       .second = b,
                                       .carry_in = uint8_t(in),
                                       .subtracts = kSubtracts});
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

void Intervals::keep_carry(Bits carry) {
    keep(facts_[carry.tag()].first);
    keep(facts_[carry.tag()].second);
}

void Intervals::sweep() {
    // A low byte's tag must not get a new meaning while a high byte still names it.
    for (const Fact &fact : facts_) {
        if (fact.live) facts_[fact.low_tag].live = true;
    }
    free_.clear();
    for (size_t tag = facts_.size() - 1; tag > 0; --tag) {
        if (!facts_[tag].live) free_.push_back(uint16_t(tag));
        facts_[tag].live = false;
    }
    if (free_.size() < facts_.size() / 2) sweep_at_ *= 2;
    if (sweep_at_ > kMostTags)
        sweep_at_ = free_.size() > 8 * kSpareTags ? kMostTags : kMostTags + 1;
}

}  // namespace avrleak
