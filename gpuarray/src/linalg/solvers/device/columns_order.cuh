// Each column finds its place among the values, which are finite.

extern "C" __global__ void __launch_bounds__(THREADS) order_columns(const Params p) {
    const i64 matrix = own_matrix(p);
    const int j = own_column(p);
    const R* const values = p.values + matrix * p.n;
    begin();
    int place = 0;
    IN_GROUP(k, 0, p.n) place += (p.rising ? values[k] < values[j] : values[k] > values[j]) || (values[k] == values[j] && k < j);
    place = sum_of<GROUP>(place);
    if (rank() == 0) p.order[matrix * p.n + place] = j;
}
