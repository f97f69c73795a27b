// A concrete run that writes a tape. A store's address counts as its value alone.
#define AVRLEAK_SMALL_CODE
#include "armv6m/engines.hpp"
#include "armv6m/phases.hpp"
#include "armv6m/pieces.hpp"
#include "armv6m/plain.hpp"
#include "slicer/taped_run.hpp"

namespace avrleak::taping {

using TapedWord = Taped<uint32_t>;
namespace plain = armv6m::plain;

TapedWord shift_right_signed(TapedWord a, unsigned n) {
    return noted(TermOp::ShiftRightSigned, plain::shift_right_signed_by(a.value, n), n, a);
}
TapedWord sign_extend(TapedWord a, unsigned bits) {
    return noted(TermOp::SignExtend, plain::sign_extend(a.value, bits), bits, a);
}
TapedWord shift_left_by(TapedWord a, TapedWord n) {
    return noted(TermOp::ShiftLeftBy, plain::shift_left_by(a.value, n.value), 0, a, n);
}
TapedWord shift_right_by(TapedWord a, TapedWord n) {
    return noted(TermOp::ShiftRightBy, plain::shift_right_by(a.value, n.value), 0, a, n);
}
TapedWord shift_right_signed_by(TapedWord a, TapedWord n) {
    return noted(TermOp::ShiftRightSignedBy, plain::shift_right_signed_by(a.value, n.value), 0, a,
                 n);
}
TapedWord sum(TapedWord a, TapedWord b, TapedWord c) {
    if (b.is_constant(0) && c.is_constant(0)) return a;
    return noted(TermOp::Add, a.value + b.value + (c.value & 1), 0, a, b, c);
}
TapedWord carry_of(TapedWord a, TapedWord b, TapedWord c) {
    return noted(TermOp::Carry, plain::carry_of(a.value, b.value, c.value), 0, a, b, c);
}
TapedWord difference(TapedWord a, TapedWord b, TapedWord c) {
    return noted(TermOp::Subtract, a.value - b.value - (c.value & 1), 0, a, b, c);
}
TapedWord borrow_of(TapedWord a, TapedWord b, TapedWord c) {
    return noted(TermOp::Borrow, plain::borrow_of(a.value, b.value, c.value), 0, a, b, c);
}
TapedWord product(TapedWord a, TapedWord b) {
    return noted(TermOp::Product, a.value * b.value, 0, a, b);
}

}  // namespace avrleak::taping

namespace avrleak::armv6m {
namespace {

using taping::tape;

class TapingMachine : public taping::TapedRun<uint32_t> {
  public:
    using Word = taping::TapedWord;
    using Next = const Instruction *;
    static constexpr bool kSkipsDeadFlags = true;

    TapingMachine(const Program &program, const uint8_t *inputs, uint64_t max_cycles)
        : TapedRun(program.job, inputs, max_cycles),
          program_(program),
          memory_(program.memory.cell_count(), Word{}) {
        for (uint32_t at = 0; at < job_.ram_end; ++at) {
            if (job_.memory[at] != 0) write(at, 1, Word::constant(uint8_t(job_.memory[at])));
        }
    }

    void run() {
        for (const Phase &phase : job_.phases) {
            phase_ = &phase;
            open_calls_ = {};
            enter(*this, program_, phase);
            for (Next next = program_.at(phase.entry); next != nullptr;)
                next = execute(*this, *next, cycles_);
        }
    }

    static Word residue() { return {}; }
    template <class Use>
    void inputs(const Copy &copy, Use use) const {
        for (uint32_t n = 0; n < copy.source.length; ++n) use(1, input(copy.source.start + n));
    }
    static void note_input(uint32_t, unsigned) {}
    void begin_stack(uint32_t sp) { registers_[kSp] = {job_.ram_origin + sp}; }
    static bool holds(uint32_t, uint8_t) { return true; }  // the tracer has checked that

    Word reg(unsigned n) const { return registers_[n]; }
    Word saved_reg(unsigned n) const { return registers_[n]; }
    Word flag(unsigned n) const { return flags_[n]; }
    void set_reg(unsigned n, Word value) { registers_[n] = value; }
    void set_flag(unsigned n, Word value) { flags_[n] = value; }
    void set_sp(const Instruction &in, Word pointer) {
        begin_stack(program_.checked_sp(*phase_, in, pointer.value));
    }

    Word read(uint32_t cell, unsigned size) const { return memory_.read(cell, size); }
    void write(uint32_t cell, unsigned size, Word value) { memory_.write(cell, size, value); }
    // A constant that an input chose is taken for an entry of a table.
    template <unsigned kSize>
    Word load(const Instruction &in, Word pointer, uint64_t) {
        const Word loaded = load_from(*this, program_, *phase_, in, pointer.value, kSize, 0);
        if (loaded.term != Tape::kNone) return loaded;
        const Word entry{loaded.value & mask_of(kSize)};
        return noted(TermOp::Load, entry.value, kSize, pointer, entry);
    }
    template <unsigned kSize>
    void store(const Instruction &in, Word pointer, Word value) {
        store_to(*this, program_, *phase_, in, pointer.value, kSize, value);
    }
    void save(const Instruction &in, Word pointer, unsigned n) { store<4>(in, pointer, reg(n)); }
    void restore(const Instruction &in, Word pointer, unsigned n, uint64_t) {
        set_reg(n, load<4>(in, pointer, 0));
    }
    static void note_flash_load(uint32_t, unsigned, uint64_t) {}
    Word load_outside(uint32_t pointer, unsigned size) {
        return {outside_word(job_, marks_, inputs_, pointer, size)};
    }
    static void note_popped_pc(const Instruction &, Word, Word) {}
    static void require_zero(const Instruction &, Word, Fault) {}
    static void require_thumb(const Instruction &, Word) {}

    Next branch(const Instruction &in, Word condition, uint64_t &cycles) {
        tape->choose(in.pc, condition.term);
        if ((condition.value & 1U) == 0) return &in + 1;
        cycles += in.taken_cycles;
        return jump(in, cycles);
    }
    Next jump(const Instruction &in, uint64_t cycles) const {
        return cycles > max_cycles_ ? nullptr : &in + in.distance;
    }
    Next call(const Instruction &in, uint64_t cycles) const { return jump(in, cycles); }
    Next call_to(const Instruction &in, Word to, uint64_t cycles) const {
        return cycles > max_cycles_ ? nullptr : program_.checked_target(in, to.value / 2);
    }
    Next jump_to(const Instruction &in, Word to, uint64_t cycles) {
        open_calls_.close(
            job_, sp(), [&](unsigned index) { mark(in, index, cycles); }, to.value / 2);
        return call_to(in, to, cycles);
    }
    Next return_to(const Instruction &in, Word to, uint64_t cycles) {
        return jump_to(in, to, cycles);
    }
    static Next exit(const Instruction &) { return nullptr; }
    static Next halt(const Instruction &) { return nullptr; }

    void open_call(uint32_t entry) { open_calls_.open(entry, sp(), registers_[kLr].value / 2); }
    void mark(const Instruction &in, unsigned index, uint64_t) {
        pass_mark(*this, program_, *phase_, in, index);
    }
    uint8_t known_register(unsigned n) const {
        return uint8_t(registers_[n / 4].value >> n % 4 * 8);
    }
    void cover(unsigned index, Extent extent) {
        const Mark &mark = job_.marks[index];
        const bool is_supplied = fills(mark.kind) || answers(mark.kind);
        Supply supply = supply_of(mark);
        std::vector<uint8_t> bytes(extent.length);
        marks_.cover(job_, index, extent, inputs_, [&](uint32_t place) -> uint8_t & {
            const Word byte = read_place(*this, program_, place, 1) & Word::constant(0xff);
            if (mark.kind == MarkKind::Declassify) tape->choose(Choice::kDisclosure, byte.term);
            return bytes[place - extent.start] = uint8_t(byte.value);
        });
        for (uint32_t n = 0; n < extent.length && is_supplied; ++n)
            write_place(*this, program_, extent.start + n, 1, next_of(supply, bytes[n]));
    }

  private:
    uint32_t sp() const { return registers_[kSp].value - job_.ram_origin; }

    const Program &program_;
    Pieces<Word> memory_;
    std::array<Word, kRegisters> registers_{};
    std::array<Word, 4> flags_{};
};

}  // namespace

std::unique_ptr<Tape> record(const Program &program, const uint8_t *inputs, uint64_t max_cycles) {
    return taping::recorded([&] { TapingMachine(program, inputs, max_cycles).run(); });
}

}  // namespace avrleak::armv6m
