// A block works on one or two columns of a column-major matrix in global memory, and may wait for those before it.

// Of a block for each column. The same column of all the matrices comes first, so a large batch never waits.
DEVICE i64 own_matrix(const Params& p) { return blockIdx.x % p.matrices; }
DEVICE int own_column(const Params& p) { return blockIdx.x / p.matrices; }

DEVICE Columns columns_of(T* data, Strides strides, i64 matrix) { return {data + matrix * strides.matrix, strides.column}; }

// Lets other blocks see what this one has written.
DEVICE void announce(u32* progress, u32 reached) {
    __threadfence();
    meet<TEAM>();
    if (rank() == 0) mailbox::post(progress, reached);
}

// Returns the progress that it found.
DEVICE int await(u32* progress, u32 needed) {
    u32 found = 0;
    if (rank() == 0) {
        while ((found = mailbox::peek(progress)) < needed) mailbox::pause();
        __threadfence();
    }
    return max_of<TEAM>(int(found));
}
