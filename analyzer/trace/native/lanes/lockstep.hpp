// Lanes that branch apart run as two groups, one after the other and each under its mask, and go
// on as one from the branch's join.
#pragma once

#include "lanes/groups.hpp"

namespace avrleak {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

// `Kind` has the vectors and the machine of one instruction set.
template <class Kind>
class VectorLockstep final : public Lockstep {
    using Lanes = typename Kind::Lanes;
    using Group = typename Kind::Group;

  public:
    VectorLockstep(const typename Kind::Program &program, uint64_t max_cycles)
        : kind_(program, max_cycles), joins_(program.code.size(), kNotLookedUp) {}

    size_t lanes() const override { return Kind::kLanes; }

    bool time(const uint8_t *inputs, size_t runs, Timing *timings, Logs &logs) override {
        const Job &job = batch_.program.job;
        // Spare lanes repeat the last run, so that no mask is needed until lanes branch apart.
        for (size_t lane = 0; lane < Kind::kLanes; ++lane) {
            batch_.inputs[lane] = inputs + (lane < runs ? lane : runs - 1) * job.input_size;
        }
        kind_.reset_memory();
        batch_.extra = {};
        batch_.marks = {};
        Group all{{~Lanes::constant(0), Kind::kAll, 0, 0, 0, 0}, {}};
        try {
            for (const Phase &phase : job.phases) run_phase(all, phase);
        } catch (const NeedsScalarCore &) {
            return false;
        } catch (const Stop &) {
            return false;
        }
        for (size_t lane = 0; lane < runs; ++lane) {
            const RunMarks &marks = batch_.marks[lane];
            const uint64_t cycles = marks.watch.reading(all.cycles + batch_.extra[lane]);
            timings[lane] = {cycles, marks.disclosed, 0, marks.untimed, 0, marks.outputs};
            logs.keep(marks);
        }
        return true;
    }

  private:
    static constexpr uint32_t kNotLookedUp = Join::kOnReturn - 1;

    void run_phase(Group &all, const Phase &phase) {
        batch_.phase = &phase;
        all.pc = phase.entry;
        all.sp = phase.sp;
        all.depth = 0;
        all.open_calls = {};
        kind_.enter_phase(all);
        run(all, Join{});
        batch_.program.check_exit(phase, all.sp);
    }

    // Each level of recursion has fewer lanes, which bounds its depth.
    void run(Group &group, Join join) {
        while (!join.reached(group.pc, group.depth)) {
            Lanes parting;
            const Outcome outcome = group.lanes == Kind::kAll && join == Join{}
                                        ? kind_.template run<false>(group, join, parting)
                                        : kind_.template run<true>(group, join, parting);
            if (outcome == Outcome::Arrived) return;
            const auto &in = *batch_.program.at(group.pc);
            uint32_t &join_pc = joins_[batch_.program.index_of(in)];
            if (join_pc == kNotLookedUp) join_pc = batch_.program.join_of(in.pc);
            const Join inner{join_pc, group.depth};

            Group other = group;
            other.mask = group.mask & parting;
            other.lanes = lanes_of(other.mask);
            group.mask = group.mask ^ other.mask;
            group.lanes ^= other.lanes;
            if (outcome == Outcome::Branched) {
                group.pc = in.next();
                other.pc = in.target;
                other.cycles += in.taken_cycles;
            }
            run(group, inner);
            run(other, inner);
            merge(group, other);
        }
    }

    void merge(Group &group, const Group &other) {
        if (group.pc != other.pc || group.sp != other.sp || group.depth != other.depth ||
            group.open_calls != other.open_calls) {
            throw NeedsScalarCore{};
        }
        // The longer time stays the group's, so that the cycle budget holds for every lane.
        const bool longer = other.cycles > group.cycles;
        const uint64_t lead = longer ? other.cycles - group.cycles : group.cycles - other.cycles;
        batch_.extra.save(longer ? group.mask : other.mask, lead);
        if (longer) group.cycles = other.cycles;
        group.mask = group.mask | other.mask;
        group.lanes |= other.lanes;
    }

    Kind kind_;
    decltype(Kind::batch) &batch_ = kind_.batch;
    std::vector<uint32_t> joins_;
};

}  // namespace
}  // namespace avrleak
