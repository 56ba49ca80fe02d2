// What every kernel needs: the built-in variables, the link to the runner, and the loop over threads.
// No standard header is included anywhere, since parsing one takes longer than compiling a kernel.

typedef decltype(sizeof 0) size_t;
typedef long ptrdiff_t;
typedef long clock_t;

struct uint3 {
    unsigned x, y, z;
};
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

// A block stays on one OS thread, so thread-local storage is block-local storage.
static __thread uint3 threadIdx, blockIdx;
static __thread dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace __emu {

typedef unsigned long long u64;

enum Fault { ILLEGAL_ADDRESS = 700, ASSERT = 710, MISALIGNED_ADDRESS = 716, LAUNCH_FAILED = 719 };

// `Wait`, `Block` and `Record` mirror the Rust types in runner/abi.rs.
enum Wait { YIELD, BARRIER, SHUFFLE, BALLOT, MATCH, CONVERGE, TILE };

struct Block {
    u64 index, end;
    uint3 grid, shape;
    const char *arguments;
    char *dynamic_shared;
    unsigned *grid_barrier;
    unsigned dynamic_shared_bytes;
    u64 (*wait)(Block *, unsigned thread, unsigned wait, unsigned mask, u64 value, unsigned source);
    void (*fail)(Block *, unsigned code, const char *what, const char *file, unsigned line);
    void (*warn)(const char *what, const char *file, unsigned line);
    void (*print)(const char *text, size_t bytes);
    void *(*texture)(Block *, void *access);
    bool (*set_condition)(u64 handle, unsigned value);
};

struct Record {
    const void *address;
    const char *name;
    void (*run)(Block *, unsigned first_thread);
    const unsigned *sizes_and_alignments;
    unsigned parameters, max_threads;
};

static __thread Block *block;
static __thread bool has_waited;

inline unsigned thread_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }

// Other threads of the block run during the call and overwrite the built-in variables.
__attribute__((noinline)) static u64 wait(Wait wait, unsigned mask = 0, u64 value = 0, unsigned source = 0) {
    uint3 self = threadIdx;
    u64 result = block->wait(block, thread_rank(), wait, mask, value, source);
    threadIdx = self;
    has_waited = true;
    return result;
}

[[noreturn]] __attribute__((cold, noinline)) static void fail(Fault code, const char *what, const char *file,
                                                              unsigned line) {
    block->fail(block, code, what, file, line);
    __builtin_unreachable();
}

template <class T>
inline T *aligned(T *address, const char *file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
    if (size_t(address) % alignof(T)) fail(MISALIGNED_ADDRESS, "misaligned access", file, line);
    return address;
}

template <class To, class From> inline To bits(From from) {
    static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

template <class T> struct Exactly { typedef T type; };
template <class T> using Same = typename Exactly<T>::type;

// Parameters are laid out like the members of a struct, in which a reference is an address.
template <class T> struct Slot { T value; };
template <class... Types> constexpr size_t offset_of(unsigned index) {
    size_t sizes[] = {sizeof(Slot<Types>)..., 0}, alignments[] = {alignof(Slot<Types>)..., 1}, offset = 0;
    for (unsigned i = 0;; offset += sizes[i++]) {
        offset = (offset + alignments[i] - 1) / alignments[i] * alignments[i];
        if (i == index) return offset;
    }
}

template <unsigned...> struct Indices {};
template <unsigned Count, unsigned... Tail> struct Upto : Upto<Count - 1, Count - 1, Tail...> {};
template <unsigned... All> struct Upto<0, All...> { typedef Indices<All...> type; };

inline void enter_block();

// The waits at volatile accesses are inserted after the optimiser has run, so it has to be told of them.
inline void may_wait_unseen() {
#ifdef __EMU_VOLATILE
    asm volatile("" ::: "memory");
#endif
}

// Runs threads one after another, from `first` on and through the blocks up to `end`. Once a thread has waited,
// the runner has given the later threads to another coroutine, and this one ends with its thread. So a kernel that
// never waits is a plain loop, and nobody has to know beforehand which kind it is.
template <auto Kernel, class... Types> inline void run_threads(Block *state, unsigned first, const Types... arguments) {
    const uint3 grid = state->grid, shape = state->shape;
    block = state;
    gridDim = grid;
    blockDim = shape;
    has_waited = false;
    enter_block();
    unsigned x = 0, y = 0, z = 0;
    if (first) x = first % shape.x, y = first / shape.x % shape.y, z = first / shape.x / shape.y;
    do {
        u64 row = state->index / grid.x;
        blockIdx = {unsigned(state->index % grid.x), unsigned(row % grid.y), unsigned(row / grid.y)};
        for (;; x++) {
            if (x == shape.x) {
                x = 0;
                if (++y == shape.y) {
                    y = 0;
                    if (++z == shape.z) break;
                }
            }
            threadIdx = {x, y, z};
            may_wait_unseen();
            Kernel(arguments...);
            may_wait_unseen();
            if (has_waited) return;
        }
        z = 0;
    } while (!first && ++state->index < state->end);
}

// What a name expression or a kernel's definition contributes to its `Record`. This case is a variable.
template <auto Address, class = decltype(Address)> struct Entry {
    static constexpr auto address = Address;
    static constexpr void (*run)(Block *, unsigned) = nullptr;
    static constexpr unsigned layout[1] = {}, parameters = 0;
};

template <auto Kernel, class... Types, bool NoExcept> struct Entry<Kernel, void (*)(Types...) noexcept(NoExcept)> {
    static constexpr auto address = Kernel;
    static constexpr unsigned layout[] = {sizeof(Slot<Types>)..., alignof(Slot<Types>)..., 0};
    static constexpr unsigned parameters = sizeof...(Types);

    template <unsigned... Index> static void unpack(Block *state, unsigned first, Indices<Index...>) {
        run_threads<Kernel, Types...>(
            state, first, ((const Slot<Types> *)(state->arguments + offset_of<Types...>(Index)))->value...);
    }
    __attribute__((flatten)) static void run(Block *state, unsigned first) {
        unpack(state, first, typename Upto<sizeof...(Types)>::type());
    }
};

constexpr unsigned launch_bounds(unsigned threads = 1024, unsigned = 0, unsigned = 0) { return threads; }

} // namespace __emu

inline void __syncthreads() { __emu::wait(__emu::BARRIER); }
inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned) { __emu::wait(__emu::YIELD); }
[[noreturn]] inline void __trap() { __emu::fail(__emu::LAUNCH_FAILED, "trap", nullptr, 0); }
inline void *operator new(size_t, void *place) noexcept { return place; }
inline void *operator new[](size_t, void *place) noexcept { return place; }

extern "C" void *memcpy(void *, const void *, size_t) noexcept;
extern "C" void *memset(void *, int, size_t) noexcept;

// The one exported symbol. It tells the runner where the module and this thread's `__shared__` variables lie.
static __thread char __emu_marker asm("__emu_marker");
extern "C" __attribute__((visibility("default"))) char *__emu_anchor() { return &__emu_marker; }

__attribute__((error("this inline PTX is not supported on the CPU emulator"))) void __emu_unsupported_ptx();
