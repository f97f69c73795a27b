// C++: mangled names, `this`, templates, and calls through a table of virtual functions.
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

struct Quick {
    virtual void run() const {}
};

struct Slow : Quick {
    void run() const override { spin(2); }
};

static const Quick quick{};
static const Slow slow{};
static const Quick *const steps[2] = {&quick, &slow};

void dispatch(uint8_t s) { steps[s & 1]->run(); }

}  // namespace vault
