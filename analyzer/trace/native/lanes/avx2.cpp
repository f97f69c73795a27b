// What other files share comes first, so that no inline function of theirs is compiled for AVX2.
#include <utility>

#include "lanes/groups.hpp"
#include "run/program.hpp"

#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__)
#include <immintrin.h>

#pragma GCC push_options
#pragma GCC target("avx2,bmi")
#define AVRLEAK_VECTOR_BYTES 32
#include "lanes/avr_lanes.hpp"
#include "lanes/lockstep.hpp"

namespace avrleak {
namespace {
AVRLEAK_NOINLINE Lockstep *new_lockstep(const Program &program, uint64_t max_cycles) {
    return new VectorLockstep<AvrLanes>(program, max_cycles);
}
}  // namespace
}  // namespace avrleak
#pragma GCC pop_options

std::unique_ptr<avrleak::Lockstep> avrleak::avx2_lockstep(const Program &program,
                                                          uint64_t max_cycles) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi")) return nullptr;
    return std::unique_ptr<Lockstep>(new_lockstep(program, max_cycles));
}

#else

std::unique_ptr<avrleak::Lockstep> avrleak::avx2_lockstep(const Program &, uint64_t) {
    return nullptr;
}

#endif
