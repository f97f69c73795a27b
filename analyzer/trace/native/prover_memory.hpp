// The prover's loads and stores through addresses that it does not know.
#pragma once

#include "prover_state.hpp"

namespace avrleak {

constexpr uint32_t kLongestTable = 256;  // whose entries are looked at one by one

template <class Value>
class UnknownAccess {
  public:
    AVRLEAK_INLINE UnknownAccess(Context<Value> &context, State<Value> &state,
                                 const Instruction &in, Word<Value> pointer, uint16_t displacement)
        : context_(context),
          state_(state),
          in_(in),
          pointer_(pointer),
          bits_{bits_of(pointer.low), bits_of(pointer.high)},
          displacement_(displacement),
          secret_((bits_.low.secret() | bits_.high.secret()) != 0) {
        bound(context.intervals.span(bits_));
    }

    // A load takes the same time at any address, so the worst it can give is a secret.
    AVRLEAK_INLINE Bits load() const {
        const Job &job = context_.program.job;
        if (first_ < job.ram_start || last_ >= job.ram_end) return unbounded();
        return any_of([&](uint32_t address) { return bits_of(state_.data()[address]); });
    }

    Bits load_flash(Bits extended) const {
        const std::vector<uint8_t> &flash = context_.program.flash;
        const uint32_t page = extended.min() << 16;
        if (!extended.known() || page + last_ >= flash.size()) {
            const Bits anything = unbounded();
            return secret_ || extended.secret() != 0 ? anything : anything.declassified();
        }
        if (last_ - first_ >= kLongestTable) return Bits::make(0, 0xff, secret_ ? 0xff : 0);
        return any_of([&](uint32_t address) { return Bits::constant(flash[page + address]); });
    }

    // Any byte in the range may take the value, and may keep its own.
    void store(Bits value, bool guarded) {
        if constexpr (kRecords<Value>) tighten();
        if (!context_.program.is_plain_ram(first_, last_)) throw Stop{Fault::UnknownStore, in_.pc};
        for (uint32_t address = first_; address <= last_; ++address) {
            Value &cell = state_.data()[address];
            if (!kRecords<Value> && bits_of(cell).raw == Bits::kSecret) continue;
            if (!may_reach(address)) continue;
            cell = opaque<Value>(either(bits_of(cell), value, secret_ || guarded));
        }
    }

  private:
    void bound(WordSpan pointer) {
        const WordSpan span = pointer + WordSpan{displacement_, 0};
        first_ = span.min();
        last_ = span.max();
    }
    bool may_reach(uint32_t address) const {
        const uint32_t pointer = address - displacement_;
        return bits_.low.allows(pointer) && bits_.high.allows(pointer >> 8);
    }
    AVRLEAK_NOINLINE Bits unbounded() const {
        // The proof then starts again with intervals, which may bound it.
        if (!context_.intervals.enabled()) throw Stop{Fault::OutsideMemory, in_.pc};
        context_.proof.unbounded_loads.insert(in_.pc);
        return {Bits::kSecret};
    }

    template <class Read>
    AVRLEAK_INLINE Bits any_of(Read read) const {
        if (secret_ && last_ - first_ >= kLongestTable) return {Bits::kSecret};
        std::optional<Bits> result;
        for (uint32_t address = first_; address <= last_; ++address) {
            if (!may_reach(address)) continue;
            result = either(result.value_or(read(address)), read(address), secret_);
            if (result->raw == Bits::kSecret) break;
        }
        return result.value_or(Bits{Bits::kSecret});
    }

    void tighten() {
        const auto useful = [&](const Answer &answer) {
            const uint32_t first = answer.min + displacement_, last = answer.max + displacement_;
            return last - first < last_ - first_ && context_.program.is_plain_ram(first, last);
        };
        const auto answer =
            Recorder::current().ask(Question::Bounds, in_.pc, pointer_, state_.path, useful);
        if (answer) bound(WordSpan::from(answer->min, answer->max - answer->min));
    }

    Context<Value> &context_;
    State<Value> &state_;
    const Instruction &in_;
    Word<Value> pointer_;
    Word<Bits> bits_;
    uint16_t displacement_;
    bool secret_;
    uint32_t first_ = 0, last_ = 0;
};

}  // namespace avrleak
