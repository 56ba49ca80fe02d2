// Several small launches of one kernel as one. blockIdx.z picks the launch, and the grid is the largest of theirs.

struct Batch {
    Params launches[BATCH];
    u32 grids[BATCH][2];
};

DEVICE void run(const Batch& batch) {
    const u32 own = blockIdx.z;
    if (blockIdx.x < batch.grids[own][0] && blockIdx.y < batch.grids[own][1]) run(batch.launches[own]);
}
