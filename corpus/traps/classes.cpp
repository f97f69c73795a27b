// C++: mangled names, `this` and templates.
#include "spin.h"

namespace vault {

struct Lock {
    uint8_t code;
    uint8_t mix(uint8_t guess) const;
    void wait() const;
};

uint8_t Lock::mix(uint8_t guess) const { return code ^ guess; }

void Lock::wait() const { spin(code); }

template <int Exposed>
void reveal(uint8_t s) {
    spin(s & Exposed);
}

template void reveal<0>(uint8_t);
template void reveal<1>(uint8_t);

}  // namespace vault
