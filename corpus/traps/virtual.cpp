// A call through a table of virtual functions.
#include "spin.h"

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
