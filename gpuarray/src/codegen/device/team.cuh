// A block holds LINES lines in registers, and a team of TEAM threads shares each.

struct Seat {
    u32 line, thread;
};

// Neighbouring threads take neighbouring lines if ACROSS, and else neighbouring places of one line.
template <bool ACROSS>
DEVICE Seat seat() {
    if constexpr (ACROSS) return {threadIdx.x % LINES, threadIdx.x / LINES};
    else return {threadIdx.x / TEAM, threadIdx.x % TEAM};
}

// A line as COUNT rows of SPAN places, with RUN elements at each. A thread holds a whole column in each round, at the slots
// `round + row * ROUNDS`. With a TAIL, the last slot of thread 0 is one more place.
template <int SPAN_, int COUNT, int RUN_ = 1, int TAIL = 0>
struct Holding {
    static constexpr int SPAN = SPAN_, RUN = RUN_, ROUNDS = (SPAN + TEAM - 1) / TEAM, SLOTS = ROUNDS * COUNT + TAIL;

    static DEVICE bool holds(u32 thread, int slot) {
        const int first = slot % ROUNDS * TEAM;
        return slot == ROUNDS * COUNT ? thread == 0 : first + TEAM <= SPAN || first + thread < SPAN;
    }

    // A thread with nothing to hold takes the last column again, so that no branch comes between the loads.
    static DEVICE int column(u32 thread, int round) { return holds(thread, round) ? round * TEAM + thread : SPAN - 1; }

    static DEVICE int place(u32 thread, int slot) {
        return slot == ROUNDS * COUNT ? SPAN * COUNT : column(thread, slot % ROUNDS) + slot / ROUNDS * SPAN;
    }
};

DEVICE void meet() {
    if constexpr (32 % TEAM == 0 && LINES * TEAM % 32 == 0 && !LOADS_ACROSS && !STORES_ACROSS) __syncwarp();
    else __syncthreads();
}

// Long lines pass through shared memory in two PIECES, each with half of every element.
typedef Word<PIECE_BYTES>::Type Piece;

DEVICE Piece* room_of(u32 line) {
    __shared__ Piece room[LINES * PITCH];
    return room + line * PITCH;
}

// Each thread leaves its slots at `to(slot)` of its line's room, and takes new ones from `from(slot)`.
template <class Sent, int RECEIVED, class T, class To, class From>
DEVICE void exchange(Seat writer, const T* sent, To to, Seat reader, T* received, From from) {
    typedef Pack<Piece, PIECES> Pieces;
    Pieces taken[RECEIVED];
#pragma unroll
    for (int piece = 0; piece < PIECES; piece++) {
        meet();
#pragma unroll
        for (int slot = 0; slot < Sent::SLOTS; slot++) {
            if (Sent::holds(writer.thread, slot)) room_of(writer.line)[to(slot)] = bit_cast<Pieces>(sent[slot]).lane[piece];
        }
        meet();
#pragma unroll
        for (int slot = 0; slot < RECEIVED; slot++) taken[slot].lane[piece] = room_of(reader.line)[from(slot)];
    }
#pragma unroll
    for (int slot = 0; slot < RECEIVED; slot++) received[slot] = bit_cast<T>(taken[slot]);
}
