// The instructions before which a prover's machine may have to stop: its join, and the splits.
#pragma once

#include <algorithm>

#include "prover/plan.hpp"
#include "run/control.hpp"

namespace avrleak {

// One stretch of code holds them all, so that an instruction needs one test.
class WatchedCode {
  public:
    WatchedCode(const Plan &plan, Join join) : first_(join.pc) {
        uint32_t last = join.pc == Join::kOnReturn ? 0 : join.pc;
        if (!plan.splits.empty()) {
            first_ = std::min(first_, plan.splits.begin()->first);
            last = std::max(last, plan.splits.rbegin()->first);
        }
        length_ = first_ > last ? 0 : last - first_ + 1;
    }

    bool empty() const { return length_ == 0; }
    bool holds(uint32_t pc) const { return pc - first_ < length_; }

  private:
    uint32_t first_, length_;
};

enum class Stopping : uint8_t { No, AtJoin, AtPublicSplit, AtSecretSplit };

template <class SplitValues, class Context, class State>
Stopping stopping_before(uint32_t pc, Context &context, State &state, Join join) {
    if (pc == join.pc && state.depth == join.depth) return Stopping::AtJoin;
    const auto split = context.plan.splits.find(pc);
    if (split == context.plan.splits.end()) return Stopping::No;
    const SplitValues values(context, state, split->second);
    if (!values.are_worth_a_split()) return Stopping::No;
    state.is_at_split = true;
    return values.are_secret() ? Stopping::AtSecretSplit : Stopping::AtPublicSplit;
}

}  // namespace avrleak
