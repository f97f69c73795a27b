// Runs a job in simavr. It shares no instruction semantics with the native core.
//
// simavr fails open and is not memory-safe, so this is loaded in a worker process only, and is
// given runs that the native core has already ended without a fault.
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "job_binding.hpp"

extern "C" {
#include <simavr/sim_avr.h>
#include <simavr/sim_core.h>
}

namespace avrleak {
namespace {

constexpr uint16_t kNop = 0x0000, kRet = 0x9508, kSleep = 0x9588;
constexpr uint64_t kBatchCycles = 1 << 24;

bool is_skip(uint16_t word) {
    return (word & 0xfc00) == 0x1000 || (word & 0xfc08) == 0xfc00 || (word & 0xfd00) == 0x9900;
}

// simavr 1.6 takes these adiw and sbiw for two-word instructions when it skips them.
bool is_misjudged(uint16_t word) { return (word & 0xfe0c) == 0x960c; }

void ignore_log(avr_t *, int, const char *, va_list) {}

class Simulator {
  public:
    Simulator(const Job &job, const uint8_t *inputs, bool batched)
        : job_(job), inputs_(inputs), avr_(avr_make_mcu_by_name(job.simavr_name.c_str())) {
        require(avr_ != nullptr, "simavr does not have this MCU");
        avr_init(avr_);
        require(avr_->flashend + 1 == job.flash_size && avr_->ramend + 1U == job.ram_end,
                "simavr gives this MCU other memory sizes");
        // Whatever address the code computes must stay inside memory that we own.
        avr_->data = static_cast<uint8_t *>(std::realloc(avr_->data, kAddressSpace + 64));
        std::string flash = job.flash;
        if (!flash.empty())
            avr_loadcode(avr_, reinterpret_cast<uint8_t *>(flash.data()), flash.size(), 0);
        std::memcpy(avr_->data, job.memory.data(), job.ram_end);
        for (uint32_t pc = 0; batched && 2 * pc + 2 < job.flash.size(); ++pc) {
            batched = !(is_skip(word(pc)) && is_misjudged(word(pc + 1)));
        }
        batched_ = batched;
        marked_.resize(job.flash_size / 2);
        for (const Mark &mark : job.marks) marked_[mark.pc] = true;
        if (batched_) {
            // Only a `sleep` ends a batch at a chosen place.
            for (const Mark &mark : job.marks) set_word(mark.pc, kSleep);
            set_word(job.exit, kSleep);
        }
        enter();
    }
    Simulator(const Simulator &) = delete;
    Simulator &operator=(const Simulator &) = delete;
    ~Simulator() {
        avr_terminate(avr_);
        std::free(avr_);
    }

    // Runs one instruction or one batch. False once the last phase has returned.
    bool advance(uint64_t max_cycles) {
        if (avr_->cycle > max_cycles) throw std::runtime_error("it did not return");
        if (avr_->state != cpu_Running || pc() >= marked_.size())
            throw std::runtime_error("it crashed");
        if (pc() == job_.exit) return leave();
        if (marked_[pc()]) {
            pass_marks();
        } else if (batched_) {
            run_batch();
        } else {
            step();
        }
        return true;
    }

    uint32_t pc() const { return avr_->pc / 2; }
    bool is_timed() const { return watch_.running; }
    uint64_t counted() const {
        return watch_.counted + (watch_.running ? avr_->cycle - watch_.since : 0);
    }
    uint64_t disclosed() const { return marks_.disclosed; }
    py::bytes memory() const {
        avr_->data[kSreg] = 0;
        for (int flag = 0; flag < 8; ++flag)
            avr_->data[kSreg] |= (avr_->sreg[flag] != 0 ? 1 : 0) << flag;
        return {reinterpret_cast<const char *>(avr_->data), job_.ram_end};
    }

  private:
    uint16_t word(size_t pc) const {
        return uint16_t(avr_->flash[2 * pc] | avr_->flash[2 * pc + 1] << 8);
    }
    void set_word(size_t pc, uint16_t value) {
        avr_->flash[2 * pc] = uint8_t(value);
        avr_->flash[2 * pc + 1] = uint8_t(value >> 8);
    }
    bool in_checked_call() const { return phase_ + 1 == job_.phases.size(); }

    void enter() {
        const Phase &phase = job_.phases[phase_];
        std::memset(avr_->data, 0, 32);
        avr_->data[kSreg] = 0;
        for (const auto &[address, value] : phase.constants) avr_->data[address] = value;
        for (const Copy &copy : phase.copies) {
            std::memcpy(avr_->data + copy.address, inputs_ + copy.source.start, copy.source.length);
        }
        for (int flag = 0; flag < 8; ++flag) avr_->sreg[flag] = avr_->data[kSreg] >> flag & 1;
        _avr_sp_set(avr_, phase.sp);
        avr_->pc = phase.entry * 2;
        if (in_checked_call() && job_.starts_timed) watch_.start(avr_->cycle);
    }
    bool leave() {
        if (in_checked_call()) return false;
        ++phase_;
        enter();
        return true;
    }

    void run_for(uint64_t cycles) {
        avr_->run_cycle_count = cycles;
        avr_->interrupt_state = 0;  // no interrupt is ever enabled, and `sei` would end batches
        avr_->pc = avr_run_one(avr_);
    }
    void run_batch() {
        run_for(kBatchCycles);
        if (avr_->state != cpu_Sleeping) return;
        avr_->state = cpu_Running;
        avr_->pc -= 2;
        avr_->cycle -= 1;
        if (pc() != job_.exit && !marked_[pc()]) throw std::runtime_error("it slept");
    }
    void step() {
        const uint32_t next = pc() + 1;
        if (next == marked_.size() || !is_skip(word(pc())) || !is_misjudged(word(next))) {
            return run_for(1);
        }
        // The skip sees a `nop`, whose length every version of simavr gets right.
        const uint16_t hidden = word(next);
        set_word(next, kNop);
        run_for(1);
        set_word(next, hidden);
    }

    void pass_marks() {
        const size_t at = pc();
        for (const Mark &mark : job_.marks) {
            if (mark.pc == at) apply(mark);
        }
        if (job_.flash.at(2 * at) == 0) {  // a nop, which is not counted; or else a ret
            avr_->pc += 2;
            return;
        }
        const uint16_t patched = word(at);
        set_word(at, kRet);
        run_for(1);
        set_word(at, patched);
    }
    void apply(const Mark &mark) {
        if (is_timing(mark.kind)) {
            if (in_checked_call()) watch_.mark(mark.kind, avr_->cycle);
            return;
        }
        const Extent extent = marked_extent(mark, [&](unsigned n) { return avr_->data[n]; });
        require(extent.start + extent.length <= job_.ram_end, "a mark reaches outside RAM");
        for (uint32_t at = extent.start; at < extent.start + extent.length; ++at) {
            avr_->data[at] = marks_.apply(job_, mark.kind, inputs_, avr_->data[at]);
        }
    }

    const Job &job_;
    const uint8_t *inputs_;
    avr_t *avr_;
    bool batched_ = false;
    size_t phase_ = 0;
    std::vector<bool> marked_;
    MarkState marks_;
    Stopwatch watch_;
};

py::list run(const py::dict &fields, const std::vector<std::string> &inputs, uint64_t max_cycles,
             bool batched) {
    const Job job = job_from(fields);
    py::list runs;
    for (const std::string &input : inputs) {
        Simulator simulator(job, input_bytes(job, input), batched);
        while (simulator.advance(max_cycles)) {
        }
        runs.append(py::make_tuple(simulator.counted(), simulator.disclosed(), simulator.memory()));
    }
    return runs;
}

// The first timed instruction after which two runs differ: its address, the cycles before it,
// and where each run goes.
py::object parting(const py::dict &fields, const std::string &first, const std::string &second,
                   uint64_t max_cycles) {
    const Job job = job_from(fields);
    Simulator a(job, input_bytes(job, first), false), b(job, input_bytes(job, second), false);
    const auto skip_untimed = [&](Simulator &simulator) {
        while (!simulator.is_timed()) {
            if (!simulator.advance(max_cycles)) return false;
        }
        return true;
    };
    while (skip_untimed(a) && skip_untimed(b)) {
        const uint32_t pc = a.pc();
        const uint64_t before = a.counted();
        if (!a.advance(max_cycles) || !b.advance(max_cycles)) break;
        if (a.pc() != b.pc() || a.counted() != b.counted()) {
            return py::make_tuple(pc * 2, before, a.pc() * 2, b.pc() * 2);
        }
    }
    return py::none();
}

}  // namespace
}  // namespace avrleak

PYBIND11_MODULE(_simavr, module) {
    avr_global_logger_set(avrleak::ignore_log);
    module.def("run", avrleak::run);
    module.def("parting", avrleak::parting);
}
