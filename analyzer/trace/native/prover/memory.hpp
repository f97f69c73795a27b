// The prover's loads and stores through addresses that it does not know.
#pragma once

#include "avr/bus.hpp"
#include "prover/outside.hpp"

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

    // Within one memory every address costs the same, so the worst that a load gives is a secret.
    AVRLEAK_INLINE Loaded<Bits> load(bool guarded, uint64_t cycles) {
        const MemoryMap &memory = context_.program.memory;
        context_.note_table_load({{in_.pc, in_.pointer(), true}, secret_});
        if (!memory.has_one_cost() && !is_in_one_memory(first_, last_)) {
            tighten([&](uint32_t first, uint32_t last) { return is_in_one_memory(first, last); });
        }
        if (memory.is_ram(first_, last_)) {
            return {any_of([&](uint32_t address) { return watched_load(address); })};
        }
        if (memory.is_flash(first_, last_)) {
            ++state_.flash_loads;
            return {from_flash(memory.flash_offset(0)), memory.load_delay(first_)};
        }
        if (memory.is_eeprom(first_, last_)) {
            return {outside(guarded, cycles).load_eeprom(in_eeprom()), memory.load_delay(first_)};
        }
        const Bits anything = unbounded();
        // It may take a byte from a peripheral, or take longer, in only one of two runs.
        if (secret_ || guarded) state_.fed = kEverythingFed;
        if (!memory.has_one_cost() && state_.watch.running) {
            // The choice of memory is a branch whose arms differ. Comparable runs must agree on it.
            if (secret_ || guarded) context_.object({Fault::UnknownCost, in_.pc}, state_.call);
            context_.proof.public_forks = true;
        }
        return {anything};
    }

    Bits load_flash(Bits extended) const {
        context_.note_table_load({{in_.pc, in_.pointer(), true}, secret_});
        const uint32_t page = extended.min() << 16;
        if (!extended.known() || !context_.program.is_flash(page + first_, page + last_)) {
            const Bits anything = unbounded();
            const bool has_inputs = !context_.program.job.flash_inputs.empty();
            context_.note_stored_reads(kFlashPlaces, UINT32_MAX, has_inputs);
            return secret_ || extended.secret() != 0 || has_inputs ? anything
                                                                   : anything.declassified();
        }
        return from_flash(page);
    }

    // Any byte in the range may take the value, and may keep its own.
    void store(Bits value, bool guarded, uint64_t cycles) {
        const MemoryMap &memory = context_.program.memory;
        if (memory.is_eeprom(first_, last_)) {
            return outside(guarded, cycles).store_mapped(in_eeprom(), value);
        }
        tighten([&](uint32_t first, uint32_t last) { return memory.is_plain_ram(first, last); });
        // A survey leaves out the runs that fault, as those do that store past a buffer or RAM.
        const Job &job = context_.program.job;
        if (context_.budget.surveys && first_ >= job.ram_start && job.mapped_flash.size == 0) {
            last_ = std::min(last_, job.ram_end - 1);
        } else if (!memory.is_plain_ram(first_, last_)) {
            throw Stop{Fault::UnknownStore, in_.pc, secret_ || guarded};
        }
        // A long store costs as much as so many cycles.
        context_.cycles_spent +=
            context_.budget.surveys && first_ < last_ ? (last_ - first_) / 4 : 0;
        if (first_ > last_) return;
        Value *const cells = &ram(first_), *const end = cells + (last_ - first_) + 1;
        const auto may_change = [](const Value &cell) {
            return kRecords<Value> || bits_of(cell).raw != Bits::kSecret;
        };
        for (Value *cell = cells; (cell = std::find_if(cell, end, may_change)) != end; ++cell) {
            if (!may_reach(first_ + uint32_t(cell - cells))) continue;
            *cell = opaque<Value>(either(bits_of(*cell), value, secret_ || guarded));
        }
    }

  private:
    void bound(WordSpan pointer) {
        const WordSpan span = pointer + WordSpan{displacement_, 0};
        first_ = span.min();
        last_ = span.max();
    }
    Value &ram(uint32_t address) const {
        return state_.data()[address + context_.program.memory.ram_bias];
    }
    Bits watched_load(uint32_t address) const {
        const Bits value = bits_of(ram(address));
        if (context_.watch.is_watched(address)) context_.watch.note_load(address, value, false);
        return value;
    }
    bool is_in_one_memory(uint32_t first, uint32_t last) const {
        const MemoryMap &memory = context_.program.memory;
        return memory.is_ram(first, last) || memory.is_flash(first, last) ||
               (last < kAddressSpace && memory.is_eeprom(first, last));
    }
    bool may_reach(uint32_t address) const {
        const uint32_t pointer = address - displacement_;
        return bits_.low.allows(pointer) && bits_.high.allows(pointer >> 8);
    }
    AVRLEAK_NOINLINE Bits unbounded() const {
        // The proof then starts again with every interval, which may bound it.
        if (!context_.intervals.is_thorough()) throw Stop{Fault::OutsideMemory, in_.pc};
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

    // `offset` leads from an address to its place in flash, modulo 2^32.
    Bits from_flash(uint32_t offset) const {
        const Program &program = context_.program;
        const bool has_input = program.memory.holds_input(offset + first_, offset + last_);
        const uint32_t to_place = kFlashPlaces + offset;
        context_.note_stored_reads(to_place + first_, to_place + last_, has_input);
        if (last_ - first_ >= kLongestTable && !has_input)
            return Bits::make(0, 0xff, secret_ ? 0xff : 0);
        return any_of([&](uint32_t address) {
            if (has_input && program.memory.has_cell(to_place + address)) {
                return bits_of(state_.data()[program.memory.cell(to_place + address)]);
            }
            return Bits::constant(program.flash[offset + address]);
        });
    }

    ProvenOutside<Value> outside(bool guarded, uint64_t cycles) const {
        return {context_, state_, accessor_of(in_, *context_.phase, cycles), guarded};
    }
    EepromRange in_eeprom() const {
        const uint32_t start = context_.program.job.outside.mapped_eeprom;
        return {first_ - start, last_ - start, secret_};
    }

    // Asks the solver, if there is one, for narrower bounds that `serves` accepts.
    template <class Serves>
    void tighten([[maybe_unused]] Serves serves) {
        if constexpr (kRecords<Value>) {
            const auto useful = [&](const Answer &answer) {
                const uint32_t first = answer.min + displacement_,
                               last = answer.max + displacement_;
                return last - first < last_ - first_ && serves(first, last);
            };
            const auto answer = Recorder<Bits>::current().ask(
                Question::Bounds, in_.pc, {pointer_.low, pointer_.high, state_.path}, useful);
            if (answer) bound(WordSpan::from(answer->min, answer->max - answer->min));
        }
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
