#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define AVRLEAK_VECTOR_BYTES 16
#include "lanes/avr_lanes.hpp"
#include "lanes/lockstep.hpp"

namespace avrleak {

std::unique_ptr<Lockstep> portable_lockstep(const Program &program, uint64_t max_cycles) {
    return std::make_unique<VectorLockstep<AvrLanes>>(program, max_cycles);
}

}  // namespace avrleak
