// The prover's rules for instructions. It runs one state until a branch that it cannot decide, or
// until a join.
#pragma once

#include "armv6m/phases.hpp"
#include "armv6m/prover/inputs.hpp"
#include "armv6m/prover/memory.hpp"
#include "armv6m/prover/splits.hpp"
#include "prover/marks.hpp"
#include "prover/stopping.hpp"

namespace avrleak::armv6m {

// `kGuarded`: a secret branch led here, so whatever unknown bits are written are secret.
template <class Value, bool kGuarded>
class ProverMachine {
  public:
    using Word = Value;
    using Next = const Instruction *;
    static constexpr bool kSkipsDeadFlags = true;

    ProverMachine(Context &context, State<Value> &state, Join join)
        : state_(state),
          access_(context.watch.access_in(*context.phase)),
          ram_origin_(context.program.memory.ram_origin),
          ram_size_(context.program.memory.ram_size),
          program_(context.program),
          context_(context),
          join_(join),
          last_cycle_(context.last_cycle(state.cycles)) {}

    // True at the join or the exit. Otherwise the state stands at a branch or a split, with its
    // condition.
    AVRLEAK_NOINLINE bool run() {
        // An arm that is empty still has the branch that led to it.
        if (kGuarded) note_flash_use(program_.at(state_.pc)->is_in_slow_flash);
        if (join_.reached(state_.pc, state_.depth)) return true;
        const WatchedCode watched(context_.plan, join_);
        uint64_t cycles = state_.cycles;
        for (Next next = program_.at(state_.pc); next != nullptr;) {
            if (watched.holds(next->pc)) [[unlikely]] {
                if (stops_before(*next)) break;
            }
            if (kGuarded || kRecords<Value>) note_flash_use(next->is_in_slow_flash);
            next = execute(*this, *next, cycles);
        }
        context_.cycles_spent += cycles - state_.cycles;
        state_.cycles = cycles;
        return arrived_;
    }

    // Entering a phase: whatever nothing initialised is secret.
    static Word residue() { return opaque<Word>(Number::any_secret()); }
    template <class Use>
    void inputs(const Copy &copy, Use use) {
        input_numbers(context_.knowledge, copy,
                      [&](unsigned size, Number number) { use(size, opaque<Word>(number)); });
    }
    void note_input(uint32_t first, unsigned size) {
        for (uint32_t at = first; at < first + size; ++at)
            context_.watch.note_input(at, state_.bits_at(at));
    }
    void begin_stack(uint32_t sp) {
        state_.sp = state_.stack_top = sp;
        state_.words[kSp] = Word::constant(ram_origin_ + sp);
    }
    bool holds(uint32_t cell, uint8_t value) const {
        return state_.bits_at(cell) == Bits::constant(value);
    }
    void start_watch() { state_.watch.start(state_.cycles); }

    // Registers and flags. SP is always known.
    AVRLEAK_INLINE Word reg(unsigned n) const { return state_.words[n]; }
    AVRLEAK_INLINE Word saved_reg(unsigned n) const { return reg(n); }
    AVRLEAK_INLINE Word flag(unsigned n) const { return state_.flag(n); }
    AVRLEAK_INLINE void set_reg(unsigned n, Word value) { state_.words[n] = written(value); }
    AVRLEAK_INLINE void set_flag(unsigned n, Word value) { state_.set_flag(n, written(value)); }
    AVRLEAK_INLINE void set_sp(const Instruction &in, Word pointer) {
        state_.sp = program_.checked_sp(*context_.phase, in,
                                        known(in, pointer, Fault::UnknownStackPointer));
        state_.words[kSp] = pointer;
    }
    static void require_zero(const Instruction &in, Word value, Fault fault) {
        if (known(in, value, fault) != 0) throw Stop{fault, in.pc};
    }

    // Memory: a known pointer goes to bus.hpp, and any other to memory.hpp.
    AVRLEAK_INLINE Word read(uint32_t cell, unsigned size) const {
        return state_.memory.read(cell, size);
    }
    AVRLEAK_INLINE void write(uint32_t cell, unsigned size, Word value) {
        state_.memory.write(cell, size, written(value));
    }
    template <unsigned kSize>
    AVRLEAK_INLINE Word load(const Instruction &in, Word pointer, uint64_t) {
        const uint32_t address = bits_of(pointer).bits - ram_origin_;
        if (bits_of(pointer).known() && is_plain<kSize>(access_, ram_size_, address))
            return read(address, kSize);
        return load_elsewhere(in, pointer, kSize);
    }
    template <unsigned kSize>
    AVRLEAK_INLINE void store(const Instruction &in, Word pointer, Word value) {
        const uint32_t address = bits_of(pointer).bits - ram_origin_;
        if (bits_of(pointer).known() && is_plain<kSize>(access_, ram_size_, address))
            return write(address, kSize, value);
        store_elsewhere(in, pointer, kSize, value);
    }
    AVRLEAK_INLINE void save(const Instruction &in, Word pointer, unsigned n) {
        store<4>(in, pointer, reg(n));
    }
    AVRLEAK_INLINE void restore(const Instruction &in, Word pointer, unsigned n, uint64_t) {
        set_reg(n, load<4>(in, pointer, 0));
    }
    void note_flash_load(uint32_t pointer, unsigned size, uint64_t) {
        note_flash_use(program_.memory.has_slow_flash);
        for (unsigned n = 0; n < size; ++n) context_.note_flash_read(pointer + n);
    }
    static Word load_outside(uint32_t, unsigned) { return residue(); }

    // Control: a branch on unknown bits goes back to explorer.hpp, and a jump to them stops.
    AVRLEAK_INLINE Next branch(const Instruction &in, Word condition, uint64_t &cycles) {
        if ((bits_of(condition).unknown & 1) != 0) [[unlikely]]
            return stand_at(in, condition);
        if ((bits_of(condition).bits & 1) == 0) return &in + 1;
        cycles += in.taken_cycles;
        return jump(in, cycles);
    }
    AVRLEAK_INLINE Next jump(const Instruction &in, uint64_t cycles) {
        return going_to(in, &in + in.distance, cycles);
    }
    AVRLEAK_INLINE Next call(const Instruction &in, uint64_t cycles) {
        return called(in, jump(in, cycles));
    }
    Next call_to(const Instruction &in, Word to, uint64_t cycles) {
        return called(in, going_to(in, target_of(in, to), cycles));
    }
    Next jump_to(const Instruction &in, Word to, uint64_t cycles) {
        const Next next = target_of(in, to);
        state_.open_calls.close(
            program_.job, state_.sp, [&](unsigned index) { mark(in, index, cycles); }, next->pc);
        return going_to(in, next, cycles);
    }
    Next return_to(const Instruction &in, Word to, uint64_t cycles) {
        const Next next = jump_to(in, to, cycles);
        state_.call = context_.plan.calls.caller(state_.call);
        return --state_.depth < join_.depth ? arrive(next->pc) : next;
    }
    static void require_thumb(const Instruction &in, Word target) {
        if (known_target(in, target) % 2 == 0)
            throw Stop{Fault::NotThumb, in.pc, bits_of(target).bits};
    }
    void note_popped_pc(const Instruction &, Word, Word) { ++state_.flash_loads; }
    Next exit(const Instruction &in) { return arrive(in.pc); }
    AVRLEAK_NOINLINE Next halt(const Instruction &in) {
        if (!context_.in_checked_call()) throw Stop{Fault::EndlessLoop, in.pc};
        context_.proof.halts.insert(in.pc);
        // Halted states merge, wherever they came to rest.
        state_.has_halted = true;
        state_.sp = 0;
        state_.depth = 0;
        state_.open_calls = {};
        state_.straight_from = program_.job.exit;
        return arrive(program_.job.exit);
    }

    // Marks: prover/marks.hpp has the rules. A call whose way back is not known frees nothing.
    void open_call(uint32_t entry) {
        const Number link = bits_of(reg(kLr));
        if (link.known()) state_.open_calls.open(entry, state_.sp, link.bits / 2);
    }
    AVRLEAK_NOINLINE void mark(const Instruction &in, unsigned index, uint64_t cycles) {
        context_.proof.marks_passed.insert(index);
        const MarkedRuns<Context, State<Value>> runs{context_, state_, in.pc, cycles, kGuarded};
        pass_mark(runs, program_, *context_.phase, in, index);
    }

  private:
    static AVRLEAK_INLINE Word written(Word value) {
        return kGuarded ? with_bits(value, bits_of(value).classified()) : value;
    }
    static AVRLEAK_INLINE uint32_t known(const Instruction &in, Word value, Fault otherwise) {
        if (!bits_of(value).known()) throw Stop{otherwise, in.pc, bits_of(value).secret()};
        return bits_of(value).bits;
    }
    static uint32_t known_target(const Instruction &in, Word to) {
        return known(in, to, Fault::UnknownJump);
    }
    Next target_of(const Instruction &in, Word to) const {
        return program_.checked_target(in, known_target(in, to) / 2);
    }
    AVRLEAK_INLINE void note_flash_use(bool is_slow) {
        if (is_slow) state_.note_slow_flash(kGuarded);
    }

    // `note(address)` gets each watched byte of a known pointer.
    template <class Note>
    void each_watched(uint32_t pointer, unsigned size, Access kind, Note note) const {
        const uint32_t first = pointer - ram_origin_;
        for (uint32_t address = first; address - first < size && address < ram_size_; ++address) {
            if (access_[address] == kind) note(address);
        }
    }
    AVRLEAK_NOINLINE Word load_elsewhere(const Instruction &in, Word unknown, unsigned size) {
        if (!bits_of(unknown).known())
            return opaque<Word>(
                UnknownAccess(context_, state_, in, unknown, size, kGuarded).load());
        const uint32_t pointer = bits_of(unknown).bits;
        bool is_just_after = false;
        each_watched(pointer, size, Access::Held,
                     [&](uint32_t) { context_.proof.reads_held = true; });
        each_watched(pointer, size, Access::Pristine, [&](uint32_t address) {
            context_.watch.note_load(address, state_.bits_at(address), context_.open_regions == 0);
        });
        // A check may let a run read the byte just after a buffer, so a survey must too.
        each_watched(pointer, 1, Access::Guard, [&](uint32_t address) {
            is_just_after = address != 0 && access_[address - 1] != Access::Guard;
        });
        if (is_just_after && context_.budget.surveys) return residue();
        return load_from(*this, program_, *context_.phase, in, pointer, size, 0);
    }
    AVRLEAK_NOINLINE void store_elsewhere(const Instruction &in, Word unknown, unsigned size,
                                          Word value) {
        if (!bits_of(unknown).known())
            return UnknownAccess(context_, state_, in, unknown, size, kGuarded)
                .store(bits_of(value));
        const uint32_t pointer = bits_of(unknown).bits;
        store_to(*this, program_, *context_.phase, in, pointer, size, value);
        each_watched(pointer, size, Access::Pristine, [&](uint32_t address) {
            context_.watch.note_store(address, state_.bits_at(address), context_.open_regions == 0);
        });
    }

    // Every loop passes here.
    AVRLEAK_INLINE Next going_to(const Instruction &in, Next next, uint64_t cycles) {
        if (cycles > last_cycle_) throw Stop{Fault::CycleBudget, in.pc};
        state_.straight_from = next->pc;
        return next;
    }
    AVRLEAK_INLINE Next called(const Instruction &in, Next next) {
        ++state_.depth;
        state_.call = context_.plan.calls.child(state_.call, in.pc);
        return next;
    }

    AVRLEAK_NOINLINE bool stops_before(const Instruction &in) {
        const Stopping why = stopping_before<SplitValues<Value>>(in.pc, context_, state_, join_);
        if (why == Stopping::No) return false;
        if (why == Stopping::AtJoin) return arrive(in.pc) == nullptr;
        const bool is_secret = why == Stopping::AtSecretSplit;
        stand_at(in, opaque<Word>(Number::flag(is_secret)));
        return true;
    }
    Next arrive(uint32_t pc) {
        state_.pc = pc;
        arrived_ = true;
        return nullptr;
    }
    AVRLEAK_NOINLINE Next stand_at(const Instruction &in, Word condition) {
        state_.pc = in.pc;
        state_.condition() = condition;
        return nullptr;
    }

    State<Value> &state_;
    const Access *access_;
    uint32_t ram_origin_, ram_size_;
    const Program &program_;
    Context &context_;
    Join join_;
    uint64_t last_cycle_;
    bool arrived_ = false;
};

}  // namespace avrleak::armv6m
