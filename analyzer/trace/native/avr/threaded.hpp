// The loop of the machines whose speed counts. It does what `execute` does for one instruction
// after the other, but each kind jumps to the next by itself, which a processor predicts better.
#pragma once

#include "avr/semantics.hpp"

// Numbers 10 to 99 stand for the kinds 0 to 89.
#define AVRLEAK_TEN(use, tens)                                                              \
    use(tens##0) use(tens##1) use(tens##2) use(tens##3) use(tens##4) use(tens##5) use(tens##6) \
        use(tens##7) use(tens##8) use(tens##9)
#define AVRLEAK_EACH_KIND(use)                                                          \
    AVRLEAK_TEN(use, 1) AVRLEAK_TEN(use, 2) AVRLEAK_TEN(use, 3) AVRLEAK_TEN(use, 4)     \
    AVRLEAK_TEN(use, 5) AVRLEAK_TEN(use, 6) AVRLEAK_TEN(use, 7) AVRLEAK_TEN(use, 8)     \
    AVRLEAK_TEN(use, 9)

namespace avrleak {
static_assert(kOps <= 90);

// Until an instruction gives no next one, or `m.goes_on<Options...>` says no. Returns the cycles.
template <bool kWatches, class Machine>
AVRLEAK_NOINLINE uint64_t run_threaded(Machine &m, const Instruction *next, uint64_t cycles) {
#define AVRLEAK_ADDRESS(number) &&kind_##number,
    static const void *const kinds[] = {AVRLEAK_EACH_KIND(AVRLEAK_ADDRESS)};
#define AVRLEAK_GO_ON                                                          \
    if (next == nullptr || !m.template goes_on<kWatches>(*next, cycles)) return cycles; \
    goto *kinds[unsigned(next->op)];
#define AVRLEAK_RUN(number)                                                  \
    kind_##number : if constexpr ((number) - 10 < kOps) {                    \
        next = Step<Machine>(m, *next).template run<Op((number) - 10)>(cycles); \
        AVRLEAK_GO_ON                                                        \
    }
    AVRLEAK_GO_ON
    AVRLEAK_EACH_KIND(AVRLEAK_RUN)
    __builtin_unreachable();
}

}  // namespace avrleak
