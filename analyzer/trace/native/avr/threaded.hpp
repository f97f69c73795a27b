// The loop of the tracer and the prover. It does what `execute` does, for one instruction
// after the other, but each kind has its own jump to the next, which a processor predicts better.
#pragma once

#include "avr/semantics.hpp"

// clang-format off
// A label cannot be computed, so there is one for each of the numbers 10 to 99.
#define AVRLEAK_TEN_LABELS(use, tens) \
    use(tens##0) use(tens##1) use(tens##2) use(tens##3) use(tens##4) \
    use(tens##5) use(tens##6) use(tens##7) use(tens##8) use(tens##9)
#define AVRLEAK_EACH_LABEL(use) \
    AVRLEAK_TEN_LABELS(use, 1) AVRLEAK_TEN_LABELS(use, 2) AVRLEAK_TEN_LABELS(use, 3) \
    AVRLEAK_TEN_LABELS(use, 4) AVRLEAK_TEN_LABELS(use, 5) AVRLEAK_TEN_LABELS(use, 6) \
    AVRLEAK_TEN_LABELS(use, 7) AVRLEAK_TEN_LABELS(use, 8) AVRLEAK_TEN_LABELS(use, 9)

#define AVRLEAK_LABEL_ADDRESS(number) &&label_##number,

// The empty `asm` differs in each copy, which keeps the compiler from making the jumps one again.
#define AVRLEAK_GO_ON(number) \
    if (next == nullptr) [[unlikely]] return cycles; \
    m.before(*next, cycles); \
    to = labels[unsigned(next->op)]; \
    asm volatile("" : "+r"(to) : "i"(number)); \
    goto *to;

#define AVRLEAK_RUN_AT_LABEL(number) \
    label_##number: \
    if constexpr ((number) - 10 < kOps) { \
        next = Step<Machine>(m, *next).template run<Op((number) - 10)>(cycles); \
        AVRLEAK_GO_ON(number) \
    }

// clang-format on

namespace avrleak {

// Runs from `next` on, until an instruction gives no next one, and returns the cycles by then.
// `m.before` is told of each instruction.
template <class Machine>
AVRLEAK_NOINLINE uint64_t run_threaded(Machine &m, const Instruction *next, uint64_t cycles) {
    static_assert(kOps <= 90);
    static const void *const labels[] = {AVRLEAK_EACH_LABEL(AVRLEAK_LABEL_ADDRESS)};
    const void *to = nullptr;
    AVRLEAK_GO_ON(0)
    AVRLEAK_EACH_LABEL(AVRLEAK_RUN_AT_LABEL)
    __builtin_unreachable();
}

}  // namespace avrleak
