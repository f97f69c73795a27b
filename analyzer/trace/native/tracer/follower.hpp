// What a tracer keeps beside the machine: the time, the call tree, and the sites of a leak.
#pragma once

#include <memory>

#include "tracer/call_tree.hpp"
#include "tracer/return_addresses.hpp"
#include "tracer/secret_regions.hpp"
#include "tracer/site_log.hpp"

namespace avrleak {

// A `Cell` has a `value` and its `secret` bits, and the first `kRegisters` of them are registers.
template <class Program, class Cell, size_t kRegisters>
class Follower {
  public:
    using Instruction = typename decltype(Program::code)::value_type;
    using Next = const Instruction *;

    // `Tracer` is this object's class. It has `time(inputs, secret)` and `state()`.
    template <class Tracer>
    Trace trace(const uint8_t *inputs, const uint8_t *secret,
                const std::vector<uint32_t> &watched) {
        auto &tracer = static_cast<Tracer &>(*this);
        for (const uint32_t pc : watched) {
            if (program_.has_code_at(pc)) outcomes_[program_.index_of(*program_.at(pc))] = kWatched;
        }
        try {
            result_.timing = tracer.time(inputs, secret);
        } catch (const Stop &stop) {
            result_.stop = stop;
            result_.stopped_in = tree_.current();
            result_.stopped_in_setup = !program_.is_checked_call(*phase_);
        }
        result_.memory = tracer.state();
        collect();
        return std::move(result_);
    }
    size_t input_size() const { return job_.input_size; }
    const RunMarks &marks() const { return marks_; }

    void start_watch() { marks_.watch.start(all_cycles_); }
    static Next exit(const Instruction &) { return nullptr; }
    AVRLEAK_NOINLINE Next halt(const Instruction &in) {
        if (!program_.is_checked_call(*phase_)) throw Stop{Fault::EndlessLoop, in.pc};
        result_.halted_at = in.pc;
        return nullptr;
    }

  protected:
    Follower(const Program &program, const std::vector<uint32_t> &functions, uint64_t max_cycles)
        : program_(program),
          job_(program.job),
          tree_(functions),
          max_cycles_(max_cycles),
          outcomes_(program.code.size()) {}

    void begin_run(const uint8_t *inputs, const uint8_t *secret) {
        inputs_ = inputs;
        secret_ = secret;
        marks_ = {};
        path_ = all_cycles_ = flash_loads_ = 0;
    }
    void begin_phase(const Phase &phase) {
        phase_ = &phase;
        result_.lowest_sp = phase.sp;
        result_.halted_at.reset();
        depth_ = 0;
        seen_ = 0;
        regions_.clear();
        join_ = nullptr;
        tree_.restart(phase.entry);
        returns_.clear();
        open_calls_ = {};
        charged_until_ = all_cycles_;
    }
    Timing end_run() {
        charge(all_cycles_);
        const uint64_t cycles = marks_.watch.reading(all_cycles_);
        return {cycles, marks_.disclosed, path_, marks_.untimed, flash_loads_, marks_.outputs};
    }

    AVRLEAK_INLINE Cell seen(Cell value) {
        seen_ |= value.secret;
        return value;
    }
    AVRLEAK_INLINE void note_sp(uint32_t sp) {
        result_.lowest_sp = std::min(result_.lowest_sp, sp);
    }
    // `Tracer` also has `known_register(number)` and `cover(index, extent, secret)`.
    template <class Tracer>
    void follow_mark(const Instruction &in, unsigned index, uint64_t cycles) {
        result_.marks_reached.insert(index);
        pass_mark(MarkedRun<Tracer>{*this, cycles}, program_, *phase_, in, index);
    }
    AVRLEAK_INLINE void note_outcome(const Instruction &in, unsigned taken, uint32_t secret,
                                     uint64_t cycles) {
        record(taken);
        const unsigned so_far = outcomes_[program_.index_of(in)] |= 1 + taken;
        if ((secret | (so_far & kWatched)) != 0) note_secret(in, taken, cycles);
    }
    void note_target(const Instruction &in, uint32_t pc, bool is_secret, uint64_t cycles) {
        record(pc);
        if (is_secret || outcomes_[program_.index_of(in)] == kWatched) note_secret(in, pc, cycles);
    }

    AVRLEAK_INLINE void check_budget(const Instruction &in, uint64_t cycles) const {
        if (cycles > max_cycles_) throw Stop{Fault::CycleBudget, in.pc};
    }
    AVRLEAK_INLINE void record(uint32_t outcome) {
        if (marks_.watch.running) path_ = mixed(path_, outcome);
    }
    void charge(uint64_t cycles) {
        if (marks_.watch.running) tree_.charge(cycles - charged_until_, seen_ != 0);
        charged_until_ = cycles;
        seen_ = 0;
    }
    AVRLEAK_INLINE Next jumped(const Instruction &in, Next next, uint64_t cycles) {
        check_budget(in, cycles);
        if (!tree_.holds(next->pc)) {
            charge(cycles);
            tree_.jump(in.pc, next->pc);
        }
        return next;
    }
    AVRLEAK_NOINLINE Next called(const Instruction &in, Next next, uint64_t cycles) {
        check_budget(in, cycles);
        charge(cycles);
        tree_.call(in.pc, next->pc);
        ++depth_;
        return next;
    }
    Next returned(const Instruction &in, Next next, uint64_t cycles) {
        check_budget(in, cycles);
        charge(cycles);
        tree_.leave();
        --depth_;
        close_regions(next->pc, cycles);
        return next;
    }

    SecretSite *logged(const Instruction &in, uint32_t outcome) {
        if (!marks_.watch.running) return nullptr;
        seen_ = 1;
        return sites_.note(in.pc, tree_.current(), outcome);
    }
    AVRLEAK_NOINLINE void note_secret(const Instruction &in, uint32_t outcome, uint64_t cycles) {
        const Join join = join_after(in);
        if (SecretSite *site = logged(in, outcome)) {
            sites_.start_timing(*site, join, marks_.watch.reading(cycles));
        }
        regions_.open(join, followed_cells_);
        watch_for_join();
    }
    Join join_after(const Instruction &in) const {
        if (in.is_conditional()) return {program_.join_of(in.pc), depth_};
        if (in.control() == Control::IndirectCall) return {in.next(), depth_};
        return {Join::kOnReturn, in.control() == Control::Return ? depth_ - 1 : depth_};
    }
    AVRLEAK_NOINLINE void close_regions(uint32_t pc, uint64_t cycles) {
        sites_.stop_timing_at(pc, depth_, marks_.watch.reading(cycles));
        regions_.close_those_at(pc, depth_, followed_cells_);
        watch_for_join();
    }
    void watch_for_join() {
        if (regions_.empty()) {
            join_ = nullptr;
        } else {
            const uint32_t pc = regions_.innermost().pc;
            join_ = program_.at(pc == Join::kOnReturn ? job_.exit : pc);
        }
    }

    uint32_t seen_ = 0;
    int depth_ = 0;
    Next join_ = nullptr;  // not null inside a region
    const Program &program_;
    const Job &job_;
    const Phase *phase_ = nullptr;
    Cell *followed_cells_ = nullptr;
    CallTree tree_;
    uint64_t max_cycles_, all_cycles_ = 0, charged_until_ = 0, path_ = 0, flash_loads_ = 0;
    const uint8_t *inputs_ = nullptr, *secret_ = nullptr;
    RunMarks marks_;
    OpenCalls open_calls_;
    ReturnAddresses returns_;
    SecretRegions<Cell, kRegisters> regions_;
    SiteLog sites_;
    Trace result_;

  private:
    static constexpr uint8_t kWatched = 4;  // beside a branch's outcomes

    template <class Tracer>
    struct MarkedRun {
        Follower &run;
        uint64_t cycles;

        uint8_t known_register(unsigned n) const {
            return static_cast<Tracer &>(run).known_register(n);
        }
        void time(const Mark &mark) const {
            run.charge(cycles);
            run.marks_.time(mark.kind, cycles);
            run.result_.saw_begin |= mark.kind == MarkKind::Begin;
        }
        void cover(unsigned index, Extent extent) const {
            const MarkKind kind = run.job_.marks[index].kind;
            if (kind == MarkKind::Classify || kind == MarkKind::Argument) return;
            const bool secret =
                run.secret_ != nullptr && !discloses(kind) && kind != MarkKind::PublicAnswer;
            if (secret) run.result_.made_secret.emplace(extent.start, extent.length);
            static_cast<Tracer &>(run).cover(index, extent, secret);
        }
    };

    void collect() {
        result_.all_cycles = all_cycles_;
        result_.consumed = marks_.consumed;
        result_.log = marks_.log;
        result_.received = marks_.received;
        result_.nodes = std::move(tree_.nodes);
        result_.sites = sites_.finish(result_.timing.cycles);
        for (size_t index = 0; index < outcomes_.size(); ++index) {
            const uint8_t ways = outcomes_[index] & ~kWatched;
            if (ways != 0) result_.outcomes.emplace_back(uint32_t(program_.code[index].pc), ways);
        }
    }

    std::vector<uint8_t> outcomes_;
};

template <class Tracer>
size_t time_each_in(Tracer &tracer, const uint8_t *inputs, size_t runs, Timing *timings,
                    Logs &logs) {
    for (size_t run = 0; run < runs; ++run) {
        try {
            timings[run] = tracer.time(inputs + run * tracer.input_size(), nullptr);
            logs.keep(tracer.marks());
        } catch (const Stop &) {
            return run;
        }
    }
    return runs;
}

}  // namespace avrleak
