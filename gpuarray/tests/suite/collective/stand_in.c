// A stand-in for NCCL on the emulator. Messages are files in the folder STAND_IN_FOLDER. As in NCCL's non-blocking
// mode, a call is only in progress at first, and its work then runs in the stream and waits there for the other ranks.
// A misuse that would be undefined with NCCL ends the process.

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "stand-in: %s is false\n", #condition), _exit(70)))

enum { SUCCESS, REMOTE_ERROR = 6, IN_PROGRESS, MAX_RANKS = 4 };
enum { I8, U8, I32, U32, I64, U64, F16, F32, F64, BF16 };
enum { SUM, PRODUCT, MAX, MIN, MEAN };
enum { ALL_REDUCE, REDUCE_SCATTER, ALL_GATHER, BROADCAST, SEND, RECEIVE };
static const size_t SIZES[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};

typedef struct { char name[128]; } Id;
typedef struct { size_t size; unsigned magic, version; int blocking, tuning[3]; const char* network; int more[2]; } Config;
typedef struct { int kind, type, op, peer; size_t count; const char* from; char* to; } Call;
typedef struct {
    Id id;
    int rank, size, lock, is_joined, polls, call_count;
    _Atomic int error, is_aborted, is_running;
    // Collectives and messages between two ranks have a channel each.
    int sent[2][MAX_RANKS], received[2][MAX_RANKS];
    Call calls[8];
    void* stream;
} Comm;

static void (*launch_host_function)(void* stream, void (*function)(void*), void* data);
static _Thread_local int is_in_group;

void standInUseEmulator(void* launch) { launch_host_function = launch; }

static const char* path(char* text, const Comm* comm, int channel, int from, int to, int number) {
    snprintf(text, PATH_MAX, "%s/%s-%d-%d-%d-%d", getenv("STAND_IN_FOLDER"), comm->id.name, channel, from, to, number);
    return text;
}

// A rank holds a lock on this file for as long as it lives.
static const char* presence(char* text, const Comm* comm, int rank) { return path(text, comm, 9, rank, 0, 0); }

static int has_left(const Comm* comm, int rank) {
    char name[PATH_MAX];
    const int file = open(presence(name, comm, rank), O_RDONLY), is_free = flock(file, LOCK_SH | LOCK_NB) == 0;
    close(file);
    return is_free;
}

static void put(Comm* comm, int peer, const Call* call, const char* data, size_t bytes) {
    char draft[PATH_MAX], name[PATH_MAX];
    const int channel = call->kind >= SEND;
    FILE* file = fopen(path(draft, comm, 8, comm->rank, 0, 0), "w");
    fwrite(call, sizeof *call, 1, file);
    fwrite(data, 1, bytes, file);
    fclose(file);
    rename(draft, path(name, comm, channel, comm->rank, peer, comm->sent[channel][peer]++));
}

// Only an abort ends the wait for a rank that has left, as with NCCL's kernels.
static void get(Comm* comm, int peer, const Call* call, char* data, size_t bytes) {
    char name[PATH_MAX];
    const int channel = call->kind >= SEND;
    path(name, comm, channel, peer, comm->rank, comm->received[channel][peer]++);
    for (; access(name, F_OK) != 0; usleep(200)) {
        if (comm->is_aborted) return;
        if (has_left(comm, peer) && access(name, F_OK) != 0) comm->error = REMOTE_ERROR;
    }
    FILE* file = fopen(name, "r");
    Call other;
    REQUIRE(fread(&other, sizeof other, 1, file) == 1 && other.count == call->count && other.type == call->type);
    REQUIRE(channel || (other.kind == call->kind && other.op == call->op && other.peer == call->peer));
    REQUIRE(fread(data, 1, bytes, file) == bytes);
    fclose(file);
}

// Halves are handled as far as zero and normal numbers go.
static long double load(int type, const void* at) {
    union { uint32_t bits; float value; } wide;
    switch (type) {
        case I8: return *(int8_t*)at;
        case U8: return *(uint8_t*)at;
        case I32: return *(int32_t*)at;
        case U32: return *(uint32_t*)at;
        case I64: return *(int64_t*)at;
        case U64: return *(uint64_t*)at;
        case F32: return *(float*)at;
        case F64: return *(double*)at;
    }
    const uint32_t bits = *(uint16_t*)at, size = bits & 0x7fff;
    wide.bits = type == BF16 || size == 0 ? bits << 16 : (bits >> 15 << 31) | ((size << 13) + (112 << 23));
    return wide.value;
}

static void store(int type, void* at, long double value) {
    const union { float value; uint32_t bits; } wide = {value};
    const uint64_t whole = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    const uint32_t size = wide.bits & 0x7fffffff;
    if (type <= U64) memcpy(at, &whole, SIZES[type]);
    if (type == F32) *(float*)at = value;
    if (type == F64) *(double*)at = value;
    if (type == BF16) *(uint16_t*)at = wide.bits >> 16;
    if (type == F16) *(uint16_t*)at = (wide.bits >> 31 << 15) | (size ? (size - (112 << 23)) >> 13 : 0);
}

static void run_collective(Comm* comm, const Call* call) {
    const size_t size = SIZES[call->type], bytes = call->count * size;
    for (int peer = 0; peer < comm->size; peer++) {
        put(comm, peer, call, call->from + (call->kind == REDUCE_SCATTER ? peer * bytes : 0), bytes);
    }
    char* all = calloc(comm->size, bytes);
    for (int peer = 0; peer < comm->size; peer++) get(comm, peer, call, all + peer * bytes, bytes);
    if (call->kind == ALL_GATHER) memcpy(call->to, all, comm->size * bytes);
    if (call->kind == BROADCAST) memcpy(call->to, all + call->peer * bytes, bytes);
    for (size_t at = 0; at < bytes && call->kind <= REDUCE_SCATTER; at += size) {
        long double total = load(call->type, all + at);
        for (int peer = 1; peer < comm->size; peer++) {
            const long double x = load(call->type, all + peer * bytes + at);
            if (call->op == SUM || call->op == MEAN) total += x;
            if (call->op == PRODUCT) total *= x;
            if ((call->op == MAX && x > total) || (call->op == MIN && x < total)) total = x;
        }
        store(call->type, call->to + at, call->op == MEAN ? total / comm->size : total);
    }
    free(all);
}

static void run(void* data) {
    Comm* comm = data;
    for (const Call* call = comm->calls; call < comm->calls + comm->call_count; call++) {
        if (call->kind == SEND) put(comm, call->peer, call, call->from, call->count * SIZES[call->type]);
        if (call->kind == RECEIVE) get(comm, call->peer, call, call->to, call->count * SIZES[call->type]);
        if (call->kind < SEND) run_collective(comm, call);
    }
    comm->call_count = 0;
    comm->is_running = 0;
}

static int add(Comm* comm, void* stream, Call call) {
    REQUIRE(comm->is_joined && !comm->is_aborted && !comm->is_running && (is_in_group || comm->call_count == 0));
    REQUIRE(call.peer >= 0 && call.peer < comm->size && (call.from || call.to));
    comm->calls[comm->call_count++] = call;
    comm->stream = stream;
    comm->polls = 2;
    return is_in_group ? SUCCESS : IN_PROGRESS;
}

int ncclGetVersion(int* version) { return *version = 22809, SUCCESS; }
const char* ncclGetErrorString(int status) { return status == REMOTE_ERROR ? "remote process exited" : "unknown"; }
const char* ncclGetLastError(Comm* comm) { return ""; }

int ncclGetUniqueId(Id* id) {
    static _Atomic int made;
    snprintf(id->name, sizeof id->name, "%d.%d", getpid(), made++);
    return SUCCESS;
}

int ncclCommInitRankConfig(Comm** made, int size, Id id, int rank, Config* config) {
    REQUIRE(config->size == sizeof(Config) && config->magic == 0xcafebeef && config->blocking == 0 && size <= MAX_RANKS);
    char draft[PATH_MAX], name[PATH_MAX];
    Comm* comm = *made = calloc(1, sizeof(Comm));
    *comm = (Comm){.id = id, .rank = rank, .size = size};
    comm->lock = open(path(draft, comm, 8, rank, 0, 0), O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    flock(comm->lock, LOCK_EX);
    rename(draft, presence(name, comm, rank));
    return IN_PROGRESS;
}

int ncclCommGetAsyncError(Comm* comm, int* state) {
    REQUIRE(!comm->is_aborted && !is_in_group);
    char name[PATH_MAX];
    int joined = comm->is_joined ? comm->size : 0;
    while (joined < comm->size && access(presence(name, comm, joined), F_OK) == 0) joined++;
    comm->is_joined = joined == comm->size;
    if (comm->polls > 0 && --comm->polls == 0) {
        comm->is_running = 1;
        launch_host_function(comm->stream, run, comm);
    }
    *state = !comm->is_joined || comm->polls > 0 ? IN_PROGRESS : comm->error;
    return SUCCESS;
}

int ncclCommAbort(Comm* comm) {
    REQUIRE(!comm->is_aborted);
    comm->is_aborted = 1;
    while (comm->is_running) usleep(200);
    return close(comm->lock);
}

int ncclCommDestroy(Comm* comm) {
    REQUIRE(comm->is_joined && comm->call_count == 0);
    return ncclCommAbort(comm);
}

int ncclGroupStart(void) { return is_in_group = 1, SUCCESS; }
int ncclGroupEnd(void) { return is_in_group = 0, IN_PROGRESS; }

int ncclAllReduce(const char* from, char* to, size_t count, int type, int op, Comm* comm, void* stream) {
    return add(comm, stream, (Call){ALL_REDUCE, type, op, 0, count, from, to});
}
int ncclReduceScatter(const char* from, char* to, size_t count, int type, int op, Comm* comm, void* stream) {
    return add(comm, stream, (Call){REDUCE_SCATTER, type, op, 0, count, from, to});
}
int ncclAllGather(const char* from, char* to, size_t count, int type, Comm* comm, void* stream) {
    return add(comm, stream, (Call){ALL_GATHER, type, 0, 0, count, from, to});
}
int ncclBroadcast(const char* from, char* to, size_t count, int type, int root, Comm* comm, void* stream) {
    return add(comm, stream, (Call){BROADCAST, type, 0, root, count, from, to});
}
int ncclSend(const char* from, size_t count, int type, int peer, Comm* comm, void* stream) {
    return add(comm, stream, (Call){SEND, type, 0, peer, count, from, NULL});
}
int ncclRecv(char* to, size_t count, int type, int peer, Comm* comm, void* stream) {
    return add(comm, stream, (Call){RECEIVE, type, 0, peer, count, NULL, to});
}
