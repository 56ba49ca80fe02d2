// The merge path of a matrix: its entries in order, with a step more at the end of each row. Equal pieces of it are
// equal work, whatever the rows' lengths.
//
// If `p.heads` is not null, pieces start and end inside rows. A piece then leaves its sum for the first row that ends
// in it in `heads`, and its sum for the row that it leaves unfinished in `tails`.

// Every index from memory is brought into its bounds, so that no contents can lead a kernel astray.
DEVICE i64 within(i64 index, i64 low, i64 high) { return larger(smaller(index, high), low); }

// The rows that end in a piece, and its entries.
struct Piece {
    i64 first_row, end_row, first, end;

    DEVICE Piece(const Params& p, i64 number) {
        const Pack<i64, 2> from = load_pack<2>(p.starts + 2 * number), to = load_pack<2>(p.starts + 2 * number + 2);
        first_row = within(from.lane[0], 0, p.rows);
        end_row = within(to.lane[0], first_row, p.rows);
        first = within(from.lane[1], 0, p.entries);
        end = within(to.lane[1], first, p.entries);
    }
};

template <class Shuffle>
DEVICE Sum shuffled(Sum value, Shuffle shuffle) {
    auto words = bit_cast<Pack<u32, sizeof(Sum) / 4>>(value);
#pragma unroll
    for (int k = 0; k < int(sizeof(Sum) / 4); k++) words.lane[k] = shuffle(words.lane[k]);
    return bit_cast<Sum>(words);
}
