// Intervals for bytes and for 16-bit values that are spread over two bytes.
//
// Known bits cannot bound `base + index`, because the carry blurs the whole pointer. So the
// result of an addition may carry a tag, which names one value of one run and a fact about it.
// Tags travel with moves and spills. The high byte's fact names the low byte's tag, so the
// 16-bit interval is found wherever the two meet again.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "prover/bits.hpp"

namespace avrleak {

// The numbers `start` to `start + width`, which wrap round at `Size`.
template <uint32_t Size>
struct Span {
    uint32_t start = 0, width = Size - 1;

    static Span from(uint32_t start, uint32_t width) {
        return width >= Size - 1 ? Span{} : Span{start % Size, width};
    }
    bool full() const { return width == Size - 1; }
    bool wraps() const { return start + width >= Size; }
    uint32_t min() const { return wraps() ? 0 : start; }
    uint32_t max() const { return wraps() ? Size - 1 : start + width; }
    bool contains(Span inner) const {
        return full() || (inner.start - start) % Size + inner.width <= width;
    }
    Span operator+(Span other) const { return from(start + other.start, width + other.width); }
    Span operator-(Span other) const {
        return from(start - other.start - other.width, width + other.width);
    }
    // At least the numbers that are in both; nothing if there is none.
    std::optional<Span> meet(Span other) const {
        const uint32_t first = (other.start - start) % Size, last = first + other.width;
        const bool has_upper = first <= width, has_lower = last >= Size;
        if (has_upper && has_lower) return width <= other.width ? *this : other;
        if (has_upper) return from(other.start, std::min(width, last) - first);
        if (has_lower) return from(start, std::min(width, last - Size));
        return std::nullopt;
    }
    Span hull(Span other) const {
        const auto reach = [](Span a, Span b) {
            return from(a.start, std::max(a.width, (b.start - a.start) % Size + b.width));
        };
        const Span up = reach(*this, other), down = reach(other, *this);
        return up.width <= down.width ? up : down;
    }
};
using ByteSpan = Span<0x100>;
using WordSpan = Span<0x10000>;

class Intervals {
  public:
    // Unless it is `thorough`, only sums that may make an address get an interval.
    explicit Intervals(bool thorough)
        : thorough_(thorough), facts_(kFewestTags), origins_(kFewestTags), live_(kFewestTags) {}

    bool is_thorough() const { return thorough_; }

    ByteSpan span(Bits byte) const {
        const ByteSpan plain{byte.min(), byte.max() - byte.min()};
        const Fact &fact = facts_[byte.tag()];
        return fact.byte_width < plain.width ? ByteSpan{fact.byte_start, fact.byte_width} : plain;
    }
    WordSpan span(Word<Bits> word) const {
        return is_pair(word) ? word_span(word.high) : span_of_bytes(word);
    }
    bool is_pair(Word<Bits> word) const {
        return word.low.tag() != 0 && facts_[word.high.tag()].low_tag == word.low.tag();
    }
    // The tag of the low byte that goes with this one, or 0; and their interval.
    uint16_t low_tag(Bits high) const { return facts_[high.tag()].low_tag; }
    WordSpan word_span(Bits high) const {
        return {facts_[high.tag()].word_start, facts_[high.tag()].word_width};
    }

    Bits within(Bits byte, ByteSpan span);
    // `of_low` is what is known of the low byte besides.
    Word<Bits> within(Word<Bits> word, WordSpan span, ByteSpan of_low = {});

    Sum<Bits> add(Bits a, Bits b, Bits carry);
    Sum<Bits> subtract(Bits a, Bits b, Bits borrow);
    Sum<Bits> twice(Bits a, Bits carry);
    Word<Bits> multiply(Bits a, Bits b, Signs signs);
    // Quicker than two additions. It keeps the interval, and the known bits at the low end.
    Word<Bits> moved(Word<Bits> pointer, int distance);

    // Tags are reused once nothing holds them: `keep` every live byte between the two calls.
    bool wants_sweep() const { return next_ >= sweep_at_; }
    void begin_sweep() {
        std::fill(live_.begin(), live_.end(), 0);
        kept_ = 0;
    }
    // A low byte's tag must not get a new meaning while a high byte still names it.
    void keep(Bits byte) {
        live_[byte.tag()] = live_[low_tag(byte)] = 1;
        kept_ += 2;
    }
    void keep_carry(Bits carry);
    void end_sweep(size_t cells_seen);

  private:
    static constexpr size_t kSpareTags = 512, kFewestTags = 2048, kUsualTags = 1 << 15,
                            kMostTags = 1 << 16;

    struct Fact {
        uint8_t byte_start = 0, byte_width = 0xff;
        // Of a high byte. A low byte has only the width, once some high byte names it.
        uint16_t low_tag = 0, word_start = 0, word_width = 0xffff;
    };
    // The addition that made a low byte. Its carry has the byte's tag.
    struct Origin {
        Bits first, second;
        uint16_t carry_in;
        bool subtracts;
    };

    template <bool kSubtracts>
    Sum<Bits> bounded(Sum<Bits> sum, Bits a, Bits b, Bits carry);
    WordSpan span_of_bytes(Word<Bits> word) const;
    bool says_nothing(Bits byte) const;
    Bits high_within(Bits high, uint16_t low_tag, WordSpan span);
    AVRLEAK_INLINE uint16_t remember(Fact fact) {
        size_t tag = next_;
        while (tag < live_.size() && live_[tag] != 0) ++tag;
        if (tag == live_.size()) return 0;  // to forget is always sound
        // Field by field: a whole copy would go through the stack and stall the next load.
        Fact &slot = facts_[tag];
        slot.byte_start = fact.byte_start;
        slot.byte_width = fact.byte_width;
        slot.low_tag = fact.low_tag;
        slot.word_start = fact.word_start;
        slot.word_width = fact.word_width;
        next_ = tag + 1;
        return uint16_t(tag);
    }

    bool thorough_;
    std::vector<Fact> facts_;  // fact 0 says nothing
    std::vector<Origin> origins_;
    std::vector<uint8_t> live_;
    size_t kept_ = 0;  // at most
    size_t next_ = 1, sweep_at_ = kFewestTags - kSpareTags;
};

}  // namespace avrleak
