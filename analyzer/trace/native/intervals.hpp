// Intervals for bytes and for 16-bit values that are spread over two bytes.
//
// Known bits cannot bound `base + index`, because the carry blurs the whole pointer. So the
// result of an addition may carry a tag, which names one value of one run and a fact about it.
// Tags travel with moves and spills. The high byte's fact names the low byte's tag, so the
// 16-bit interval is found wherever the two meet again.
#pragma once

#include <vector>

#include "bits.hpp"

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
    Intervals() : facts_(1) {}

    ByteSpan span(Bits byte) const {
        const ByteSpan plain{byte.min(), byte.max() - byte.min()};
        const Fact &fact = facts_[byte.tag()];
        return fact.byte_width < plain.width ? ByteSpan{fact.byte_start, fact.byte_width} : plain;
    }
    WordSpan span(Word<Bits> word) const;
    bool is_pair(Word<Bits> word) const {
        return word.low.tag() != 0 && facts_[word.high.tag()].low_tag == word.low.tag();
    }
    // The tag of the low byte that goes with this one, or 0; and their interval.
    uint16_t low_tag(Bits high) const { return facts_[high.tag()].low_tag; }
    WordSpan word_span(Bits high) const {
        return {facts_[high.tag()].word_start, facts_[high.tag()].word_width};
    }

    Bits within(Bits byte, ByteSpan span);
    Word<Bits> within(Word<Bits> word, WordSpan span);

    Sum<Bits> add(Bits a, Bits b, Bits carry);
    Sum<Bits> subtract(Bits a, Bits b, Bits borrow);
    Sum<Bits> twice(Bits a, Bits carry);
    Word<Bits> multiply(Bits a, Bits b, Signs signs);

    // Tags are reused once nothing holds them: `keep` every live byte, then `sweep`.
    bool wants_sweep() const { return free_.size() < kSpareTags && facts_.size() >= sweep_at_; }
    void keep(Bits byte) { facts_[byte.tag()].live = true; }
    void keep_carry(Bits carry);
    void sweep();

  private:
    static constexpr size_t kSpareTags = 512, kMostTags = 0x10000;

    struct Fact {
        uint8_t byte_start = 0, byte_width = 0xff;
        uint16_t low_tag = 0, word_start = 0, word_width = 0xffff;  // of a high byte
        // Of a low byte: the addition that made it. Its carry has the same tag.
        Bits first{}, second{};
        uint8_t carry_in = 0;
        bool subtracts = false;
        bool paired = false;  // some high byte names this one
        bool live = false;
    };

    template <bool kSubtracts>
    Sum<Bits> bounded(Sum<Bits> sum, Bits a, Bits b, Bits carry);
    bool says_nothing(Bits byte) const;
    Bits high_within(Bits high, uint16_t low_tag, WordSpan span);
    uint16_t remember(const Fact &fact);

    std::vector<Fact> facts_;  // fact 0 says nothing
    std::vector<uint16_t> free_;
    size_t sweep_at_ = 8192;
};

}  // namespace avrleak
