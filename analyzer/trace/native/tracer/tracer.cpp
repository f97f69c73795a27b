#include "tracer/tracer.hpp"

#include <memory>

#include "avr/threaded.hpp"
#include "run/phases.hpp"
#include "tracer/follower.hpp"
#include "tracer/tainted.hpp"

namespace avrleak {
namespace {

// A pointer has reached SREG, whose flags were thought dead. The run must be made again.
struct NeedsAllFlags {};

class Tracer : public Follower<Program, Tainted, MemoryMap::kRegisterCells> {
  public:
    using Byte = Tainted;
    using Next = const Instruction *;
    static constexpr bool kSkipsDeadFlags = true;

    Tracer(const Program &program, const std::vector<uint32_t> &functions, uint64_t max_cycles,
           bool keeps_all_flags)
        : Follower(program, functions, max_cycles),
          ram_bias_(program.memory.ram_bias),
          kept_flags_(keeps_all_flags ? 0xff : 0) {
        followed_cells_ = cells_.data();
        std::ranges::copy(program.memory.access, access_.begin());
        load_memory(program, {{0, job_.ram_end}},
                    [&](uint32_t cell, uint8_t value) { cells_[cell] = Byte::constant(value); });
        first_cells_.assign(cells_.begin(), cells_.begin() + program.memory.cell_count());
    }

    // Without `secret`, nothing is followed but the time.
    Timing time(const uint8_t *inputs, const uint8_t *secret) {
        begin_run(inputs, secret);
        std::ranges::copy(first_cells_, cells_.begin());
        if (!job_.phases.front().is_start_up) watch_preset_data();
        for (const Phase &phase : job_.phases) run_phase(phase);
        return end_run();
    }
    std::string state() {
        return read_state<std::string>(*this, program_, [](Byte byte) { return char(byte.value); });
    }

    // For avr/threaded.hpp.
    AVRLEAK_INLINE void before(const Instruction &in, uint64_t cycles) {
        if (&in == join_) [[unlikely]]
            close_regions(in.pc, cycles);
    }

    // For run/phases.hpp.
    static Byte residue(uint8_t) { return {}; }
    template <class Use>
    void inputs(Extent source, Use use) const {
        for (uint32_t at = source.start; at < source.start + source.length; ++at) {
            use(Byte{inputs_[at], secret_ != nullptr ? secret_[at] : uint8_t(0)});
        }
    }
    void put(uint32_t cell, Byte value) {
        cells_[cell] = value;
        if (program_.memory.is_ram_cell(cell)) touch(cell - ram_bias_);
    }

    // For avr/bus.hpp.
    uint16_t sp() const { return sp_; }
    void set_sp(uint16_t sp, bool is_whole) {
        sp_ = sp;
        if (is_whole) note_sp(sp_);
    }
    static uint8_t known(const Instruction &, Byte value, Fault) { return value.value; }
    Byte cell(uint32_t cell) { return seen(cells_[cell]); }
    void set_cell(uint32_t cell, Byte value) {
        regions_.note_write(cell, cells_[cell]);
        cells_[cell] = value;
    }
    AVRLEAK_INLINE unsigned kept_flags() const { return kept_flags_; }
    Byte unforeseen_flags() {
        if (kept_flags_ == 0) throw NeedsAllFlags{};
        return read_sreg(*this);
    }
    void note_flash_load() { flash_loads_ += marks_.watch.running ? 1 : 0; }
    static void note_stored_read(uint32_t) {}
    auto peripherals() {
        return peripherals_of<Byte>(job_, marks_, inputs_, [this](uint32_t place) -> Byte & {
            return cells_[program_.memory.cell(place)];
        });
    }
    Byte load_outside(const Instruction &in, uint16_t address, uint64_t cycles) {
        const Accessor by = accessor_of(in, *phase_, cycles);
        Byte byte = peripherals().load(by, address);
        if (secret_ == nullptr || by.changes_one_bit || shows_eeprom(job_.outside, address)) {
            return seen(byte);
        }
        const Register read = register_at(job_.outside, by, address);
        result_.registers[address] |=
            wait_at(job_.outside, read, in.pc) != nullptr ? kAwaited : kRead;
        if (read.is_secret) byte.secret = 0xff;
        return seen(byte);
    }
    void store_outside(const Instruction &in, uint16_t address, Byte value, uint64_t cycles) {
        const bool is_timed = marks_.watch.running;
        if (job_.timed_until_count != 0) charge(cycles);
        const bool is_output =
            peripherals().store(accessor_of(in, *phase_, cycles), address, value);
        if (secret_ == nullptr || shows_eeprom(job_.outside, address)) return;
        result_.registers[address] |= kWritten;
        if (is_output && is_timed && result_.output_log.size() < kLongestOutputLog) {
            result_.output_log.emplace_back(address, marks_.watch.reading(cycles));
        }
    }

    // For avr/threaded.hpp.
    AVRLEAK_INLINE const Core &core() const { return program_.core; }
    AVRLEAK_INLINE Byte reg(unsigned n) { return seen(cells_[n]); }
    AVRLEAK_INLINE Byte flag(unsigned n) const { return flags_[n]; }
    AVRLEAK_INLINE void set_reg(unsigned n, Byte value) { cells_[n] = value; }
    AVRLEAK_INLINE void set_flag(unsigned n, Byte value) { flags_[n] = value; }
    // To save and restore the caller's registers is neither to see nor to change them.
    AVRLEAK_INLINE Byte saved_reg(unsigned n) const { return cells_[n]; }
    AVRLEAK_INLINE void restore_reg(unsigned n, Byte value) {
        cells_[n] = value;
        regions_.note_restored(n, value);
    }

    static AVRLEAK_INLINE Sum<Byte> add(Byte a, Byte b, Byte carry) {
        return tainted_sum(a, b, carry);
    }
    static AVRLEAK_INLINE Sum<Byte> subtract(Byte a, Byte b, Byte borrow) {
        const Sum<Byte> sum = add(a, ~b, ~borrow);
        return {sum.value, ~sum.carries, ~sum.carry};
    }
    static AVRLEAK_INLINE Sum<Byte> twice(Byte a, Byte carry) {
        return {shift_left(a, 1) | (carry & Byte::constant(1)), a, spread(a, 7)};
    }
    static AVRLEAK_INLINE Word<Byte> multiply(Byte a, Byte b, Signs signs) {
        return tainted_product(a, b, signs);
    }

    AVRLEAK_INLINE Loaded<Byte> load_at(const Instruction &in, uint16_t address, uint64_t cycles) {
        if (access_[address] == Access::Ram) return {seen(cells_[address + ram_bias_])};
        return load_elsewhere(in, address, cycles);
    }
    AVRLEAK_INLINE Byte load_io(const Instruction &in, uint16_t address, uint64_t cycles) {
        return load_elsewhere(in, address, cycles).value;
    }
    AVRLEAK_INLINE void store_at(const Instruction &in, uint16_t address, Byte value,
                                 uint64_t cycles) {
        if (access_[address] != Access::Ram || join_ != nullptr) {
            store_elsewhere(in, address, value, cycles);
        } else {
            cells_[address + ram_bias_] = value;
        }
    }
    AVRLEAK_INLINE Loaded<Byte> load(const Instruction &in, Word<Byte> pointer,
                                     uint16_t displacement, uint64_t cycles) {
        const auto [value, delay] = load_at(in, uint16_t(value_of(pointer) + displacement), cycles);
        if (is_secret(pointer) && !has_one_cost_) note_load(in, delay);
        return {chosen_by(pointer, value), delay};
    }
    AVRLEAK_INLINE void store(const Instruction &in, Word<Byte> pointer, uint16_t displacement,
                              Byte value, uint64_t cycles) {
        store_at(in, uint16_t(value_of(pointer) + displacement), chosen_by(pointer, value), cycles);
    }
    AVRLEAK_INLINE Byte load_flash(const Instruction &in, Far<Byte> at) {
        const Byte byte = read_flash(*this, program_, in, value_of(at));
        return is_secret(at) ? tainted(byte.value, 0xff) : byte;
    }
    AVRLEAK_INLINE void push(const Instruction &in, Byte value) {
        program_.check_push(in, sp_);
        returns_.note_push(sp_);
        cells_[sp_-- + ram_bias_] = value;
        note_sp(sp_);
    }
    AVRLEAK_INLINE Byte pop(const Instruction &in) {
        program_.check_pop(in, ++sp_);
        return cells_[sp_ + ram_bias_];
    }
    static void require_zero(const Instruction &in, Byte extension) {
        if (extension.value != 0) throw Stop{Fault::OtherMemory, in.pc};
    }

    AVRLEAK_INLINE Next branch(const Instruction &in, Byte condition, uint64_t &cycles) {
        const unsigned taken = condition.value & 1U;
        note_outcome(in, taken, condition.secret, cycles);
        if (taken == 0) return &in + 1;
        cycles += in.taken_cycles;
        check_budget(in, cycles);
        return program_.at(in.target);
    }
    AVRLEAK_INLINE Next jump(const Instruction &in, uint64_t cycles) {
        return jumped(in, program_.at(in.target), cycles);
    }
    AVRLEAK_INLINE Next jump_to(const Instruction &in, Far<Byte> to, uint64_t cycles) {
        return jumped(in, resolve(in, to, cycles), cycles);
    }
    Next call(const Instruction &in, uint64_t cycles) {
        returns_.note_call(sp_, in.next());
        return called(in, program_.at(in.target), cycles);
    }
    Next call_to(const Instruction &in, Far<Byte> to, uint64_t cycles) {
        returns_.note_call(sp_, in.next());
        return called(in, resolve(in, to, cycles), cycles);
    }
    AVRLEAK_NOINLINE Next return_to(const Instruction &in, Far<Byte> to, uint64_t cycles) {
        const auto sp_before = uint16_t(sp_ - job_.pc_bytes);
        if (!returns_.note_return(sp_before, value_of(to))) {
            throw Stop{Fault::OverwrittenReturn, in.pc, sp_before + 1U};
        }
        return returned(in, resolve(in, to, cycles), cycles);
    }
    void open_call(uint32_t entry) { open_calls_.open(entry, sp_); }
    AVRLEAK_INLINE void close_calls(const Instruction &in, uint64_t cycles) {
        open_calls_.close(job_, sp_, [&](unsigned index) { mark(in, index, cycles); });
    }
    AVRLEAK_NOINLINE void mark(const Instruction &in, unsigned index, uint64_t cycles) {
        follow_mark<Tracer>(in, index, cycles);
    }

    // For follower.hpp.
    uint8_t known_register(unsigned n) const { return cells_[n].value; }
    void cover(unsigned index, Extent extent, bool secret) {
        marks_.cover(job_, index, extent, inputs_, [&](uint32_t place) -> uint8_t & {
            const uint32_t cell = program_.memory.cell(place);
            put(cell, tainted(cells_[cell].value, secret ? 0xff : 0));
            return cells_[cell].value;
        });
    }

  private:
    static constexpr size_t kLongestOutputLog = 1 << 20;
    static constexpr uint32_t kLoadOutcomes = 1 << 24;  // beyond every jump's target

    void run_phase(const Phase &phase) {
        begin_phase(phase);
        sp_ = phase.sp;
        if (!phase.is_start_up) returns_.note_call(sp_, job_.exit);
        enter(*this, program_, phase);
        if (phase.is_start_up) std::ranges::copy(program_.memory.access_in(phase), access_.begin());
        all_cycles_ = run_threaded(*this, program_.at(phase.entry), all_cycles_);
        if (!result_.halted_at) program_.check_exit(phase, sp_);
        if (!phase.is_start_up) return;
        std::ranges::copy(program_.memory.access, access_.begin());
        watch_preset_data();
    }

    void watch_preset_data() {
        if (secret_ == nullptr) return;
        for (const Extent extent : job_.preset) {
            std::fill_n(access_.begin() + extent.start, extent.length, Access::Pristine);
        }
    }
    // True the first time for a byte that still has its start-up value.
    bool touch(uint32_t address) {
        const bool was_pristine = access_[address] == Access::Pristine;
        if (was_pristine) access_[address] = Access::Ram;
        return was_pristine;
    }
    AVRLEAK_NOINLINE Loaded<Byte> load_elsewhere(const Instruction &in, uint16_t address,
                                                 uint64_t cycles) {
        if (touch(address)) result_.pristine_reads.push_back(address);
        const Loaded<Byte> loaded =
            load_from(*this, program_, in, access_[address], address, cycles);
        // To load from a memory of another cost is to take another path.
        if (loaded.delay != 0) record(kLoadOutcomes + in.pc);
        return loaded;
    }
    AVRLEAK_NOINLINE void store_elsewhere(const Instruction &in, uint16_t address, Byte value,
                                          uint64_t cycles) {
        touch(address);
        store_to(*this, program_, in, access_[address], address, value, cycles);
    }

    Next resolve(const Instruction &in, Far<Byte> to, uint64_t cycles) {
        note_target(in, value_of(to), is_secret(to), cycles);
        return program_.checked_target(in, value_of(to));
    }
    AVRLEAK_NOINLINE void note_load(const Instruction &in, int delay) {
        // It counts from the cheapest that a load can be.
        if (SecretSite *site = logged(in, uint32_t(delay))) SiteLog::add_time(*site, delay + 1);
    }

    std::array<Byte, 8> flags_{};
    uint32_t ram_bias_, kept_flags_;
    uint16_t sp_ = 0;
    bool has_one_cost_ = program_.memory.has_one_cost();
    std::vector<Byte> first_cells_;
    std::array<Byte, MemoryMap::kMostCells> cells_{};
    std::array<Access, kAddressSpace> access_{};
};

template <class Use>
auto with_tracer(const Program &program, const std::vector<uint32_t> &functions,
                 uint64_t max_cycles, Use use) {
    try {
        return use(*std::make_unique<Tracer>(program, functions, max_cycles, false));
    } catch (const NeedsAllFlags &) {
        return use(*std::make_unique<Tracer>(program, functions, max_cycles, true));
    }
}

}  // namespace

Trace trace(const Program &program, const uint8_t *inputs, const uint8_t *secret,
            const std::vector<uint32_t> &functions, const std::vector<uint32_t> &watched,
            uint64_t max_cycles) {
    return with_tracer(program, functions, max_cycles, [&](Tracer &tracer) {
        return tracer.trace<Tracer>(inputs, secret, watched);
    });
}

size_t time_each(const Program &program, const uint8_t *inputs, size_t runs, uint64_t max_cycles,
                 Timing *timings, Logs &logs) {
    return with_tracer(program, {}, max_cycles, [&](Tracer &tracer) {
        return time_each_in(tracer, inputs, runs, timings, logs);
    });
}

}  // namespace avrleak
