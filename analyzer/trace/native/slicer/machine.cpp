// A concrete run that writes a tape. A store's address counts as its value alone.
#include "avr/semantics.hpp"
#include "run/phases.hpp"
#include "slicer/taped_run.hpp"

namespace avrleak {
namespace {

using taping::tape;
using Taped = taping::Taped<uint8_t>;

class TapingMachine : public taping::TapedRun<uint8_t> {
  public:
    using Byte = Taped;
    using Next = const Instruction *;
    static constexpr bool kSkipsDeadFlags = true;

    TapingMachine(const Program &program, const uint8_t *inputs, uint64_t max_cycles)
        : TapedRun(program.job, inputs, max_cycles),
          program_(program),
          cells_(program.memory.cell_count()) {
        load_memory(program, {{0, job_.ram_end}},
                    [&](uint32_t cell, uint8_t value) { cells_[cell] = {value}; });
    }

    void run() {
        for (const Phase &phase : job_.phases) {
            phase_ = &phase;
            access_ = program_.memory.access_in(phase).data();
            sp_ = phase.sp;
            open_calls_ = {};
            enter(*this, program_, phase);
            for (Next next = program_.at(phase.entry); next != nullptr;) {
                next = execute(*this, *next, cycles_);
            }
        }
    }

    static Byte residue(uint8_t) { return {}; }
    template <class Use>
    void inputs(Extent source, Use use) const {
        for (uint32_t at = source.start; at < source.start + source.length; ++at) use(input(at));
    }
    void put(uint32_t cell, Byte value) { cells_[cell] = value; }

    const Core &core() const { return program_.core; }
    Byte reg(unsigned n) const { return cells_[n]; }
    Byte saved_reg(unsigned n) const { return cells_[n]; }
    Byte cell(uint32_t cell) const { return cells_[cell]; }
    Byte flag(unsigned n) const { return flags_[n]; }
    void set_reg(unsigned n, Byte value) { cells_[n] = value; }
    void restore_reg(unsigned n, Byte value) { cells_[n] = value; }
    void set_cell(uint32_t cell, Byte value) { cells_[cell] = value; }
    void set_flag(unsigned n, Byte value) { flags_[n] = value; }
    static Byte unforeseen_flags() { return {}; }

    static Sum<Byte> add(Byte a, Byte b, Byte carry) {
        return sum(TermOp::Add, TermOp::Carries, a.value + b.value + (carry.value & 1U), a, b,
                   carry);
    }
    static Sum<Byte> subtract(Byte a, Byte b, Byte borrow) {
        return sum(TermOp::Subtract, TermOp::Borrows, a.value - b.value - (borrow.value & 1U), a, b,
                   borrow);
    }
    static Sum<Byte> twice(Byte a, Byte carry) { return add(a, a, carry); }
    static Word<Byte> multiply(Byte a, Byte b, Signs signs) {
        const uint16_t product = product_of(a.value, b.value, signs);
        return {noted(TermOp::ProductLow, product, signs, a, b),
                noted(TermOp::ProductHigh, product >> 8, signs, a, b)};
    }

    AVRLEAK_INLINE Loaded<Byte> load_at(const Instruction &in, uint16_t address, uint64_t cycles) {
        if (access(address) == Access::Ram) return {cells_[address + program_.memory.ram_bias]};
        return load_from(*this, program_, in, access(address), address, cycles);
    }
    Byte load_io(const Instruction &in, uint16_t address, uint64_t cycles) {
        return load_at(in, address, cycles).value;
    }
    void store_at(const Instruction &in, uint16_t address, Byte value, uint64_t cycles) {
        store_to(*this, program_, in, access(address), address, value, cycles);
    }
    AVRLEAK_INLINE Loaded<Byte> load(const Instruction &in, Word<Byte> pointer,
                                     uint16_t displacement, uint64_t cycles) {
        const auto address = uint16_t(value_of({pointer.low, pointer.high, {}}) + displacement);
        const auto [byte, delay] = load_at(in, address, cycles);
        return {looked_up(TermOp::Load, pointer, displacement, byte), delay};
    }
    void store(const Instruction &in, Word<Byte> pointer, uint16_t displacement, Byte value,
               uint64_t cycles) {
        store_at(in, uint16_t(value_of({pointer.low, pointer.high, {}}) + displacement), value,
                 cycles);
    }
    Byte load_flash(const Instruction &in, Far<Byte> at) {
        const Byte byte = read_flash(*this, program_, in, value_of(at));
        return looked_up(TermOp::LoadFlash, {at.low, at.high}, at.extended.value, byte);
    }
    static void note_flash_load() {}
    static void note_stored_read(uint32_t) {}
    static void require_zero(const Instruction &, Byte) {}
    auto peripherals() {
        return peripherals_of<Byte>(job_, marks_, inputs_,
                                    [this](uint32_t place) -> Byte & { return at(place); });
    }
    Byte load_outside(const Instruction &in, uint16_t address, uint64_t cycles) {
        Supply supply = channel(address);
        const Byte byte = peripherals().load(accessor_of(in, *phase_, cycles), address);
        return marks_.received[address] == supply.position ? byte : next_of(supply, byte.value);
    }
    void store_outside(const Instruction &in, uint16_t address, Byte value, uint64_t cycles) {
        peripherals().store(accessor_of(in, *phase_, cycles), address, value);
    }

    uint16_t sp() const { return sp_; }
    void set_sp(uint16_t sp, bool) { sp_ = sp; }
    static uint8_t known(const Instruction &, Byte value, Fault) { return value.value; }
    void push(const Instruction &in, Byte value) {
        program_.check_push(in, sp_);
        at(sp_--) = value;
    }
    Byte pop(const Instruction &in) {
        program_.check_pop(in, ++sp_);
        return at(sp_);
    }

    Next branch(const Instruction &in, Byte condition, uint64_t &cycles) {
        tape->choose(in.pc, condition.term);
        if ((condition.value & 1U) == 0) return &in + 1;
        cycles += in.taken_cycles;
        return jump(in, cycles);
    }
    Next jump(const Instruction &in, uint64_t cycles) const {
        return cycles > max_cycles_ ? nullptr : program_.at(in.target);
    }
    Next jump_to(const Instruction &in, Far<Byte> to, uint64_t cycles) const {
        return cycles > max_cycles_ ? nullptr : program_.checked_target(in, value_of(to));
    }
    Next call(const Instruction &in, uint64_t cycles) const { return jump(in, cycles); }
    Next call_to(const Instruction &in, Far<Byte> to, uint64_t cycles) const {
        return jump_to(in, to, cycles);
    }
    Next return_to(const Instruction &in, Far<Byte> to, uint64_t cycles) const {
        return jump_to(in, to, cycles);
    }
    static Next exit(const Instruction &) { return nullptr; }
    static Next halt(const Instruction &) { return nullptr; }

    void open_call(uint32_t entry) { open_calls_.open(entry, sp_); }
    void close_calls(const Instruction &in, uint64_t cycles) {
        open_calls_.close(job_, sp_, [&](unsigned index) { mark(in, index, cycles); });
    }
    void mark(const Instruction &in, unsigned index, uint64_t) {
        pass_mark(*this, program_, *phase_, in, index);
    }
    uint8_t known_register(unsigned n) const { return cells_[n].value; }
    void cover(unsigned index, Extent extent) {
        const Mark &mark = job_.marks[index];
        const bool is_supplied = fills(mark.kind) || answers(mark.kind);
        Supply supply = supply_of(mark);
        marks_.cover(job_, index, extent, inputs_,
                     [&](uint32_t place) -> uint8_t & { return at(place).value; });
        for (uint32_t place = extent.start; place < extent.start + extent.length; ++place) {
            if (is_supplied) at(place) = next_of(supply, at(place).value);
            if (mark.kind == MarkKind::Declassify)
                tape->choose(Choice::kDisclosure, at(place).term);
        }
    }

  private:
    static AVRLEAK_INLINE Sum<Byte> sum(TermOp value_op, TermOp carries_op, unsigned total, Byte a,
                                        Byte b, Byte carry) {
        const Byte carries = noted(carries_op, (total ^ a.value ^ b.value) >> 1, 0, a, b, carry);
        return {noted(value_op, total, 0, a, b, carry), carries, spread(carries, 7)};
    }
    // A constant that an input chose is taken for an entry of a table.
    static Byte looked_up(TermOp op, Word<Byte> pointer, unsigned number, Byte byte) {
        return byte.term != Tape::kNone
                   ? byte
                   : noted(op, byte.value, number, pointer.low, pointer.high, byte);
    }
    static uint32_t value_of(Far<Byte> far) {
        return far.low.value | far.high.value << 8 | far.extended.value << 16;
    }

    Access access(uint16_t address) const { return access_[address]; }
    Byte &at(uint32_t place) { return cells_[program_.memory.cell(place)]; }

    const Program &program_;
    const Access *access_ = nullptr;  // in this phase
    std::vector<Byte> cells_;
    std::array<Byte, 8> flags_{};
    uint16_t sp_ = 0;
};

}  // namespace

std::unique_ptr<Tape> record(const Program &program, const uint8_t *inputs, uint64_t max_cycles) {
    return taping::recorded([&] { TapingMachine(program, inputs, max_cycles).run(); });
}

}  // namespace avrleak
