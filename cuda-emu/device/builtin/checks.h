// The calls that the compiler's instrumentation makes.

namespace __emu {
struct Location {
    const char *file;
    unsigned line, column;
};

// Once for each place in the source.
__attribute__((noinline, no_sanitize("undefined"))) static void warn(const char *what, Location *at) {
    if (at->column != ~0u) block->warn(what, at->file, at->line);
    at->column = ~0u;
}
} // namespace __emu

#define __EMU_CHECK(name)                                                          \
    extern "C" void __emu_##name(__emu::Location *) asm("__ubsan_handle_" #name); \
    __attribute__((used, no_sanitize("undefined", "thread"))) void __emu_##name(__emu::Location *at)

#ifdef __EMU_BOUNDS
__EMU_CHECK(out_of_bounds_abort) {
    __emu::fail(__emu::ILLEGAL_ADDRESS, "array index out of bounds", at->file, at->line);
}
#endif
#ifdef __EMU_ALIGNMENT
__EMU_CHECK(type_mismatch_v1_abort) { __emu::fail(__emu::MISALIGNED_ADDRESS, "misaligned access", at->file, at->line); }
#endif
__EMU_CHECK(shift_out_of_bounds) { __emu::warn("a shift by the type's width or more", at); }
__EMU_CHECK(float_cast_overflow) { __emu::warn("a cast of a float that the integer type cannot hold", at); }
