// From where to where a pass of a radix sort moves the elements.
//
// The passes that run write to two buffers by turns, and the last of them to buffer 0. An element's origin is its index
// in the operand's row.

typedef Unsigned<COUNT_BYTES>::Bits Count;

struct Route {
    // How many passes run before this one, and after it.
    int before, after;

    // Bit k of `passes` is set if the pass for byte k runs.
    DEVICE Route(const Params& p, u32 passes)
        : before(__popc(passes & ((1u << p.pass) - 1))), after(__popc(passes >> p.pass >> 1)) {}

    DEVICE const Bits* from(const Params& p) const {
        return static_cast<const Bits*>(before == 0 ? p.operand : after % 2 ? p.values0 : p.values1);
    }
    DEVICE Bits* to(const Params& p) const { return static_cast<Bits*>(after % 2 ? p.values1 : p.values0); }

    // For all but the first pass.
    DEVICE const Count* origins_from(const Params& p) const {
        return static_cast<const Count*>(after % 2 ? p.origins0 : p.origins1);
    }
    // For all but the last, which writes `indices`.
    DEVICE Count* origins_to(const Params& p) const { return static_cast<Count*>(after % 2 ? p.origins1 : p.origins0); }
    DEVICE i64* indices(const Params& p) const { return static_cast<i64*>(p.origins0); }
};
