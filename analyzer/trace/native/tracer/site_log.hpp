// What each instruction that follows the secret did in one run, and the time until its ways met.
#pragma once

#include "tracer/tracer.hpp"

namespace avrleak {

class SiteLog {
  public:
    // Null if the log is full.
    SecretSite *note(uint32_t pc, uint32_t node, uint32_t outcome) {
        SecretSite *&recent = recent_[(pc + kSpacing * node) % recent_.size()];
        if (recent == nullptr || recent->pc != pc || recent->node != node) {
            if (sites_.size() == kMostSites && !sites_.contains({pc, node})) return nullptr;
            recent = &sites_[{pc, node}];
            recent->pc = pc;
            recent->node = node;
        }
        SecretSite &site = *recent;
        site.outcomes = mixed(site.outcomes, outcome);
        if (site.count++ < kLongestList) site.first_outcomes.push_back(outcome);
        return &site;
    }
    // A loop's branch is timed once, from its first round.
    void start_timing(SecretSite &site, Join join, uint64_t now) {
        if (!site.is_open) timers_.push_back({&site, join, now});
        site.is_open = true;
    }
    void stop_timing_at(uint32_t pc, int depth, uint64_t now) {
        for (; !timers_.empty() && timers_.back().join.reached(pc, depth); timers_.pop_back()) {
            add_time(*timers_.back().site, now - timers_.back().since);
        }
    }
    static void add_time(SecretSite &site, uint64_t cycles) {
        site.is_open = false;
        site.cycles += cycles;
        if (site.cycles_so_far.size() < kLongestList) site.cycles_so_far.push_back(site.cycles);
    }

    std::vector<SecretSite> finish(uint64_t now) {
        stop_timing_at(0, INT32_MIN, now);
        std::vector<SecretSite> all;
        all.reserve(sites_.size());
        for (auto &entry : sites_) all.push_back(std::move(entry.second));
        return all;
    }

  private:
    static constexpr size_t kMostSites = 1 << 14, kLongestList = 1024, kSpacing = 37;

    struct Timer {
        SecretSite *site;
        Join join;
        uint64_t since;
    };

    std::map<std::pair<uint32_t, uint32_t>, SecretSite> sites_;
    std::array<SecretSite *, 256> recent_{};  // a loop comes to the same few again and again
    std::vector<Timer> timers_;
};

}  // namespace avrleak
