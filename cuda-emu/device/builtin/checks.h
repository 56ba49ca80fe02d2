// The calls that the compiler's bounds and alignment instrumentation makes.

namespace __emu {
struct Location {
    const char *file;
    unsigned line, column;
};
} // namespace __emu

extern "C" __attribute__((used)) void __emu_out_of_bounds(__emu::Location *at, size_t)
    asm("__ubsan_handle_out_of_bounds_abort");
extern "C" __attribute__((used)) void __emu_misaligned(__emu::Location *at, size_t)
    asm("__ubsan_handle_type_mismatch_v1_abort");

__attribute__((no_sanitize("undefined"))) void __emu_out_of_bounds(__emu::Location *at, size_t) {
    __emu::fail(__emu::ILLEGAL_ADDRESS, "array index out of bounds", at->file, at->line);
}
__attribute__((no_sanitize("undefined"))) void __emu_misaligned(__emu::Location *at, size_t) {
    __emu::fail(__emu::MISALIGNED_ADDRESS, "misaligned access", at->file, at->line);
}
