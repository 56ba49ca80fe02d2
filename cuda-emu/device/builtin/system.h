// Output, the heap, the clock and the conditions of graphs.

extern "C" int __emu_format(char *, size_t, const char *, __builtin_va_list) asm("vsnprintf");
extern "C" int __emu_clock(int, long *) asm("clock_gettime");
extern "C" void *malloc(size_t) noexcept;
extern "C" void free(void *) noexcept;

// The macro keeps the compiler from treating the call as the C library's.
#define printf __emu_printf
inline int printf(const char *__format, ...) {
    __builtin_va_list arguments, again;
    __builtin_va_start(arguments, __format);
    __builtin_va_copy(again, arguments);
    int bytes = __emu_format(nullptr, 0, __format, arguments);
    if (bytes > 0) {
        char *text = (char *)__builtin_alloca(bytes + 1);
        __emu_format(text, bytes + 1, __format, again);
        __emu::block->print(text, bytes);
    }
    __builtin_va_end(again);
    __builtin_va_end(arguments);
    return bytes;
}

// One cycle is one nanosecond.
inline long long clock64() {
    long time[2];
    __emu_clock(1, time);
    return time[0] * 1000000000ll + time[1];
}
inline clock_t clock() { return clock64(); }

extern "C" inline void cudaGraphSetConditional(unsigned long long __handle, unsigned __value) {
    if (!__emu::block->set_condition(__handle, __value))
        __emu::fail(__emu::ILLEGAL_ADDRESS, "a conditional handle that does not exist", nullptr, 0);
}
