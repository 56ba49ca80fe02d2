// Many values added to few places. A block adds its share to a copy of them in shared memory, and that to the output.

extern "C" __global__ void __launch_bounds__(THREADS) binned(const Params p) {
    __shared__ Bin own[CAPACITY];
    for (int bin = threadIdx.x; bin < p.bins; bin += THREADS) own[bin] = Bin(0);
    Params local = p;
    Bin* const output = bins(local);
    bins(local) = own;
    __syncthreads();
    begin();

    const Unsigned step = gridDim.x * (THREADS * UNROLL);
#pragma unroll 1
    for (Unsigned first = blockIdx.x * (THREADS * UNROLL) + threadIdx.x; first < p.rows; first += step) {
        Index at[UNROLL][RANK];
        Inputs<1> in[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            locate<RANK>(p.axes, first + u * THREADS < p.rows ? first + u * THREADS : first, at[u]);
            load<1>(p, at[u], in[u]);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            if (first + u * THREADS < p.rows) store<1>(local, at[u], compute<1>(p, at[u], in[u], Given()));
        }
    }
    __syncthreads();
    // What lies between the elements of a strided output stays zero, and is not touched.
    for (int bin = threadIdx.x; bin < p.bins; bin += THREADS) {
        if (!(own[bin] == Bin(0))) atomic::add(output + bin, own[bin]);
    }
}
