// The prover's rules for instructions. It runs one state until a branch that it cannot decide, or
// until a join.
#pragma once

#include "avr/threaded.hpp"
#include "prover/inputs.hpp"
#include "prover/marks.hpp"
#include "prover/shortcuts.hpp"
#include "prover/splits.hpp"
#include "prover/stopping.hpp"
#include "run/phases.hpp"

namespace avrleak {

// `kGuarded`: a secret branch led here, so whatever unknown bits are written are secret.
template <class Value, bool kGuarded>
class ProverMachine {
  public:
    using Byte = Value;
    using Next = const Instruction *;
    static constexpr bool kSkipsDeadFlags = true;

    ProverMachine(Context<Value> &context, State<Value> &state, Join join)
        : cells_(state.cells.data()),
          code_(context.program.code.data()),
          access_(context.watch.access_in(*context.phase)),
          ram_bias_(context.program.memory.ram_bias),
          program_(context.program),
          context_(context),
          state_(state),
          join_(join),
          last_cycle_(context.last_cycle(state.cycles)) {}

    // True at the join or the exit. Otherwise the state stands at a branch or a split, with its
    // condition.
    bool run() {
        if (join_.reached(state_.pc, state_.depth)) return true;
        const uint64_t cycles = run_from(&code_[state_.pc], state_.cycles);
        context_.cycles_spent += cycles - state_.cycles;
        state_.cycles = cycles;
        return arrived_;
    }
    AVRLEAK_INLINE void before(const Instruction &in, uint64_t) { current_ = &in; }

    // Entering a phase: whatever nothing initialised is secret.
    static Byte residue(uint8_t bits) { return opaque<Byte>(Bits::make(0, bits, bits)); }
    template <class Use>
    void inputs(Extent source, Use use) {
        for (const Byte &value : input_values(context_, source)) use(value);
    }
    void put(uint32_t cell, Byte value) {
        data(cell) = value;
        if (!program_.memory.is_ram_cell(cell)) return;
        context_.watch.note_input(cell - ram_bias_, bits_of(value));
    }
    void start_watch() { state_.watch.start(state_.cycles); }

    // Registers and flags.
    AVRLEAK_INLINE const Core &core() const { return program_.core; }
    AVRLEAK_INLINE Byte reg(unsigned n) const { return data(n); }
    AVRLEAK_INLINE Byte saved_reg(unsigned n) const { return data(n); }
    AVRLEAK_INLINE Byte cell(uint32_t cell) const { return data(cell); }
    AVRLEAK_INLINE Byte flag(unsigned n) const { return cells_[n]; }
    AVRLEAK_INLINE void set_reg(unsigned n, Byte value) { data(n) = written(value); }
    AVRLEAK_INLINE void restore_reg(unsigned n, Byte value) { set_reg(n, value); }
    AVRLEAK_INLINE void set_cell(uint32_t cell, Byte value) { set_reg(cell, value); }
    AVRLEAK_INLINE void set_flag(unsigned n, Byte value) { cells_[n] = written(value); }
    static Byte unforeseen_flags() { return opaque<Byte>({Bits::kSecret}); }

    // Arithmetic: intervals.hpp has the rules, on top of those in bits.hpp.
    AVRLEAK_INLINE Sum<Byte> add(Byte a, Byte b, Byte carry) {
        const Sum<Bits> result = sum<false>(bits_of(a), bits_of(b), bits_of(carry));
        return recorded(TermOp::Add, TermOp::Carries, result, a, b, carry);
    }
    AVRLEAK_INLINE Sum<Byte> subtract(Byte a, Byte b, Byte borrow) {
        const Sum<Bits> result = sum<true>(bits_of(a), bits_of(b), bits_of(borrow));
        return recorded(TermOp::Subtract, TermOp::Borrows, result, a, b, borrow);
    }
    AVRLEAK_INLINE Sum<Byte> twice(Byte a, Byte carry) {
        const Bits x = bits_of(a), c = bits_of(carry);
        const Sum<Bits> sum =
            shortcuts::have_no_interval(x, c) ? twice_of(x, c) : context_.intervals.twice(x, c);
        return recorded(TermOp::Add, TermOp::Carries, sum, a, a, carry);
    }
    AVRLEAK_INLINE Word<Byte> multiply(Byte a, Byte b, Signs signs) {
        const Bits x = bits_of(a), y = bits_of(b);
        Word<Bits> product{{Bits::kSecret}, {Bits::kSecret}};
        if (!shortcuts::product_says_nothing(x, y)) {
            product = wants_interval() ? context_.intervals.multiply(x, y, signs)
                                       : product_bits(x, y, signs);
        }
        return {noted(TermOp::ProductLow, product.low, a, b, {}, signs),
                noted(TermOp::ProductHigh, product.high, a, b, {}, signs)};
    }
    AVRLEAK_INLINE void move_pointer(const Instruction &, unsigned low,
                                     int distance) requires(!kRecords<Value>) {
        Word<Bits> pointer{reg(low), reg(low + 1)};
        if (is_known(pointer)) [[likely]] {
            const uint32_t to = shortcuts::known_value(pointer) + distance;
            pointer = {{to & 0xff}, {to >> 8 & 0xff}};
        } else {
            pointer = context_.intervals.moved(pointer, distance);
        }
        set_reg(low, pointer.low);
        set_reg(low + 1, pointer.high);
    }

    // Memory: a known address goes to avr/bus.hpp, and any other to memory.hpp.
    AVRLEAK_INLINE Loaded<Byte> load_at(const Instruction &in, uint16_t address, uint64_t cycles) {
        if (access_[address] == Access::Ram) [[likely]]
            return {data(address + ram_bias_)};
        return load_elsewhere(in, address, cycles);
    }
    AVRLEAK_INLINE Byte load_io(const Instruction &in, uint16_t address, uint64_t cycles) {
        return load_elsewhere(in, address, cycles).value;
    }
    AVRLEAK_INLINE void store_at(const Instruction &in, uint16_t address, Byte value,
                                 uint64_t cycles) {
        if (access_[address] != Access::Ram) [[unlikely]]
            return store_elsewhere(in, address, value, cycles);
        set_cell(address + ram_bias_, value);
    }
    AVRLEAK_INLINE Loaded<Byte> load(const Instruction &in, Word<Byte> pointer,
                                     uint16_t displacement, uint64_t cycles) {
        if (is_known(pointer)) [[likely]] {
            return load_at(in, uint16_t(shortcuts::known_value(pointer) + displacement), cycles);
        }
        const Word<Bits> bits{bits_of(pointer.low), bits_of(pointer.high)};
        if (shortcuts::is_in_wide_table(bits, displacement, 1, context_.intervals, wide_tables_)) {
            return {opaque<Byte>({Bits::kSecret})};
        }
        return load_unknown(in, pointer, displacement, cycles);
    }
    // True if it has done the whole of this load, and its `step`. Nothing sees the pointer between
    // the loads of a walk (see avr/pointers.cpp), so the first checks and moves it for them all.
    AVRLEAK_INLINE bool walks_a_wide_table(const Instruction &in, uint16_t displacement,
                                           int step) requires(!kRecords<Value>) {
        if (loads_left_ == 0) {
            const Word<Bits> pointer{reg(in.r), reg(in.r + 1)};
            if (is_known(pointer)) [[likely]]
                return false;
            if (may_stop_anywhere_ ||
                !shortcuts::is_in_wide_table(pointer, displacement, in.loads_in_walk,
                                             context_.intervals, wide_tables_)) {
                return false;
            }
            loads_left_ = in.loads_in_walk;
            if (step != 0) move_pointer(in, in.r, step * int(loads_left_));
        }
        --loads_left_;
        set_reg(in.d, {Bits::kSecret});
        return true;
    }
    AVRLEAK_INLINE void store(const Instruction &in, Word<Byte> pointer, uint16_t displacement,
                              Byte value, uint64_t cycles) {
        if (!is_known(pointer)) [[unlikely]]
            return store_unknown(in, pointer, displacement, value, cycles);
        store_at(in, uint16_t(shortcuts::known_value(pointer) + displacement), value, cycles);
    }
    AVRLEAK_INLINE Byte load_flash(const Instruction &in, Far<Byte> at) {
        if (!is_known(at)) return load_flash_unknown(in, at);
        return read_flash(*this, program_, in, shortcuts::known_value(at));
    }
    void note_flash_load() { ++state_.flash_loads; }
    // An address with a top byte that is not zero is in external memory.
    static void require_zero(const Instruction &in, Byte extension) {
        if (known(in, extension, Fault::OtherMemory) != 0) throw Stop{Fault::OtherMemory, in.pc};
    }

    AVRLEAK_INLINE void note_stored_read(uint32_t place) {
        context_.note_flash_read(place - kFlashPlaces);
    }

    // Peripherals: outside.hpp has the rules.
    Byte load_outside(const Instruction &in, uint16_t address, uint64_t cycles) {
        return outside(in, cycles).load(address);
    }
    void store_outside(const Instruction &in, uint16_t address, Byte value, uint64_t cycles) {
        // A walking pointer is copying data, for an MCU whose RAM starts lower.
        if (context_.phase->is_start_up && in.walks_upwards() &&
            access_[address] == Access::Peripheral) {
            program_.memory.refuse(in.pc, address);
        }
        outside(in, cycles).store(address, value);
    }

    // The stack: SP is always known.
    uint16_t sp() const { return state_.sp; }
    void set_sp(uint16_t sp, bool) { state_.sp = sp; }
    static uint8_t known(const Instruction &in, Byte value, Fault otherwise) {
        if (!bits_of(value).known()) throw Stop{otherwise, in.pc};
        return uint8_t(bits_of(value).min());
    }
    AVRLEAK_INLINE void push(const Instruction &in, Byte value) {
        program_.check_push(in, state_.sp);
        set_cell(state_.sp-- + ram_bias_, value);
    }
    AVRLEAK_INLINE Byte pop(const Instruction &in) {
        program_.check_pop(in, ++state_.sp);
        return data(state_.sp + ram_bias_);
    }

    // Control: a branch on unknown bits goes back to explorer.hpp, and a jump to them stops.
    AVRLEAK_INLINE Next branch(const Instruction &in, Byte condition, uint64_t &cycles) {
        if (!bits_of(condition).known()) [[unlikely]]
            return stand_at(in, condition);
        if (bits_of(condition).min() == 0) return &in + 1;
        cycles += in.taken_cycles;
        return jump(in, cycles);
    }
    AVRLEAK_INLINE Next jump(const Instruction &in, uint64_t cycles) {
        check_budget_and_reuse_tags(in, cycles);
        state_.straight_from = in.target;
        return &code_[in.target];
    }
    AVRLEAK_INLINE Next jump_to(const Instruction &in, Far<Byte> to, uint64_t cycles) {
        if (!is_known(to)) {
            throw Stop{Fault::UnknownJump, in.pc,
                       bits_of(to.low).secret() | bits_of(to.high).secret()};
        }
        check_budget_and_reuse_tags(in, cycles);
        state_.straight_from = shortcuts::known_value(to);
        return program_.checked_target(in, shortcuts::known_value(to));
    }
    AVRLEAK_INLINE Next call(const Instruction &in, uint64_t cycles) {
        return called(in, jump(in, cycles));
    }
    AVRLEAK_INLINE Next call_to(const Instruction &in, Far<Byte> to, uint64_t cycles) {
        return called(in, jump_to(in, to, cycles));
    }
    AVRLEAK_INLINE Next return_to(const Instruction &in, Far<Byte> to, uint64_t cycles) {
        const Next next = jump_to(in, to, cycles);
        if (context_.intervals.is_thorough()) state_.call = context_.plan.calls.caller(state_.call);
        return --state_.depth < join_.depth ? arrive(next->pc) : next;
    }
    Next exit(const Instruction &in) { return arrive(in.pc); }
    AVRLEAK_NOINLINE Next halt(const Instruction &in) {
        if (!context_.in_checked_call()) throw Stop{Fault::EndlessLoop, in.pc};
        context_.proof.halts.insert(in.pc);
        // Halted states merge, wherever they came to rest.
        state_.has_halted = true;
        state_.sp = 0;
        state_.depth = 0;
        state_.open_calls = {};
        return arrive(program_.job.exit);
    }

    // Marks: marks.hpp has the rules.
    void open_call(uint32_t entry) { state_.open_calls.open(entry, state_.sp); }
    AVRLEAK_INLINE void close_calls(const Instruction &in, uint64_t cycles) {
        state_.open_calls.close(program_.job, state_.sp,
                                [&](unsigned index) { mark(in, index, cycles); });
    }
    AVRLEAK_NOINLINE void mark(const Instruction &in, unsigned index, uint64_t cycles) {
        context_.proof.marks_passed.insert(index);
        const MarkedRuns<Context<Value>, State<Value>> runs{context_, state_, in.pc, cycles,
                                                            kGuarded};
        pass_mark(runs, program_, *context_.phase, in, index);
    }

  private:
    AVRLEAK_NOINLINE uint64_t run_from(Next next, uint64_t cycles) {
        const WatchedCode watched(context_.plan, join_);
        may_stop_anywhere_ = !watched.empty();
        // Nearly all of a long proof has neither a join nor a split to watch for.
        if constexpr (!kGuarded && !kRecords<Value>) {
            if (watched.empty()) return run_threaded(*this, next, cycles);
        }
        while (next != nullptr) {
            if (watched.holds(next->pc)) [[unlikely]] {
                if (stops_before(*next)) break;
            }
            before(*next, cycles);
            next = execute(*this, *next, cycles);
        }
        return cycles;
    }

    AVRLEAK_INLINE Byte &data(uint32_t cell) const { return cells_[State<Value>::kData + cell]; }
    static AVRLEAK_INLINE Byte written(Byte value) {
        return kGuarded ? with_bits(value, bits_of(value).classified()) : value;
    }
    static AVRLEAK_INLINE bool is_known(Word<Byte> word) {
        return shortcuts::are_known(word.low, word.high);
    }
    static AVRLEAK_INLINE bool is_known(Far<Byte> far) {
        return shortcuts::are_known(far.low, far.high, far.extended);
    }
    AVRLEAK_INLINE bool wants_interval() const {
        return is_thorough_ || current_->may_make_an_address;
    }
    template <bool kSubtracts>
    AVRLEAK_INLINE Sum<Bits> sum(Bits a, Bits b, Bits carry) {
        if (a.raw == Bits::kSecret && b.raw == Bits::kSecret) [[likely]]
            return {{Bits::kSecret}, {Bits::kSecret}, {Bits::kSecret}};
        if (shortcuts::are_known(a, b, carry)) return shortcuts::known_sum<kSubtracts>(a, b, carry);
        const Bits blank = shortcuts::blank_sum(a, b, carry);
        if (!wants_interval()) {
            if (!blank.known()) return {blank, blank, blank};
            return kSubtracts ? difference_of(a, b, carry) : sum_of(a, b, carry);
        }
        if (!blank.known() && !shortcuts::may_be_an_address(a, b, carry, current_, &data(0)))
            return {blank, blank, blank};
        return kSubtracts ? context_.intervals.subtract(a, b, carry)
                          : context_.intervals.add(a, b, carry);
    }
    static AVRLEAK_INLINE Sum<Byte> recorded(TermOp value_op, TermOp carries_op, Sum<Bits> sum,
                                             Byte a, Byte b, Byte carry) {
        const Byte carries = noted(carries_op, sum.carries, a, b, carry);
        return {noted(value_op, sum.value, a, b, carry), carries,
                noted(TermOp::Spread, sum.carry, carries, {}, {}, 7)};
    }

    AVRLEAK_NOINLINE Loaded<Byte> load_elsewhere(const Instruction &in, uint16_t address,
                                                 uint64_t cycles) {
        context_.proof.reads_held |= access_[address] == Access::Held;
        // A check may let a run read the byte just after a buffer, so a survey must too.
        const bool is_just_after =
            access_[address] == Access::Guard && access_[address - 1] != Access::Guard;
        if (is_just_after && context_.budget.surveys) return {opaque<Byte>({Bits::kSecret})};
        if (access_[address] != Access::Pristine) {
            return load_from(*this, program_, in, access_[address], address, cycles);
        }
        const Byte value = data(address + ram_bias_);
        context_.watch.note_load(address, bits_of(value), context_.open_regions == 0);
        return {value};
    }
    AVRLEAK_NOINLINE void store_elsewhere(const Instruction &in, uint16_t address, Byte value,
                                          uint64_t cycles) {
        if (access_[address] != Access::Pristine) {
            return store_to(*this, program_, in, access_[address], address, value, cycles);
        }
        context_.watch.note_store(address, bits_of(written(value)), context_.open_regions == 0);
        set_cell(address + ram_bias_, value);
    }
    AVRLEAK_NOINLINE Loaded<Byte> load_unknown(const Instruction &in, Word<Byte> pointer,
                                               uint16_t displacement, uint64_t cycles) {
        context_.proof.reads_held |= context_.phase->is_start_up;
        const auto [bits, delay] =
            UnknownAccess(context_, state_, in, pointer, displacement).load(kGuarded, cycles);
        return {opaque<Byte>(bits), delay};
    }
    AVRLEAK_NOINLINE void store_unknown(const Instruction &in, Word<Byte> pointer,
                                        uint16_t displacement, Byte value, uint64_t cycles) {
        UnknownAccess(context_, state_, in, pointer, displacement)
            .store(bits_of(value), kGuarded, cycles);
    }
    AVRLEAK_NOINLINE Byte load_flash_unknown(const Instruction &in, Far<Byte> at) {
        const UnknownAccess access(context_, state_, in, Word<Byte>{at.low, at.high}, 0);
        return opaque<Byte>(access.load_flash(bits_of(at.extended)));
    }
    ProvenOutside<Value> outside(const Instruction &in, uint64_t cycles) const {
        return {context_, state_, accessor_of(in, *context_.phase, cycles), kGuarded};
    }

    AVRLEAK_INLINE Next called(const Instruction &in, Next next) {
        ++state_.depth;
        if (context_.intervals.is_thorough())
            state_.call = context_.plan.calls.child(state_.call, in.pc);
        return next;
    }

    AVRLEAK_NOINLINE bool stops_before(const Instruction &in) {
        const Stopping why = stopping_before<SplitValues<Value>>(in.pc, context_, state_, join_);
        if (why == Stopping::No) return false;
        if (why == Stopping::AtJoin) return arrive(in.pc) == nullptr;
        const bool is_secret = why == Stopping::AtSecretSplit;
        stand_at(in, opaque<Byte>(Bits::make(0, 0xff, is_secret ? 0xff : 0)));
        return true;
    }

    // Every loop passes here, and no value is held outside a cell.
    AVRLEAK_INLINE void check_budget_and_reuse_tags(const Instruction &in, uint64_t cycles) {
        if (cycles > last_cycle_) throw Stop{Fault::CycleBudget, in.pc};
        if (context_.intervals.wants_sweep()) context_.sweep_tags();
    }
    Next arrive(uint32_t pc) {
        state_.pc = pc;
        arrived_ = true;
        return nullptr;
    }
    AVRLEAK_NOINLINE Next stand_at(const Instruction &in, Byte condition) {
        state_.pc = in.pc;
        cells_[State<Value>::kCondition] = with_bits(condition, bits_of(condition).tagged(0));
        state_.forget_origin_of_carry();
        return nullptr;
    }

    Byte *cells_;
    const Instruction *code_, *current_ = nullptr;
    const Access *access_;
    uint32_t ram_bias_;
    const Program &program_;
    Context<Value> &context_;
    State<Value> &state_;
    Join join_;
    uint64_t last_cycle_;
    Extent wide_tables_ = shortcuts::room_for_wide_tables(program_.job, *context_.phase);
    bool is_thorough_ = context_.intervals.is_thorough();
    bool arrived_ = false, may_stop_anywhere_ = true;
    uint32_t loads_left_ = 0;  // of a walk
};

}  // namespace avrleak
