//! Direction numbers, grown from the polynomials and initial values of S. Joe and F. Y. Kuo, "Constructing Sobol
//! sequences with better two-dimensional projections" (2008). `LICENSE-joe-kuo` has their terms.

/// What each bit of a point's Gray code contributes to one coordinate, as a fraction of 2^64.
pub(super) type Directions = [u64; 64];

/// Written by `ci/sobol_table.py`, which describes the format.
static TABLE: &[u8] = include_bytes!("joe-kuo.bin");

/// The directions of each dimension in turn, for up to [`Sobol::MAX_DIMENSIONS`](super::Sobol::MAX_DIMENSIONS).
pub(super) fn all() -> impl Iterator<Item = Directions> {
    let mut position = 0;
    let mut read = move |bits: usize| {
        position += bits;
        (position - bits..position).fold(0, |value, bit| value << 1 | u64::from(TABLE[bit / 8] >> (7 - bit % 8) & 1))
    };
    let van_der_corput = std::array::from_fn(|bit| 1 << (63 - bit));
    std::iter::once(van_der_corput).chain(std::iter::repeat_with(move || {
        let degree = read(5) as usize;
        let coefficients = read(degree - 1) << 1 | 1;
        let mut directions = [0; 64];
        for bit in 0..64 {
            directions[bit] = if bit < degree {
                (read(bit) << 1 | 1) << (63 - bit)
            } else {
                let terms = (1..=degree).filter(|back| coefficients >> (degree - back) & 1 == 1);
                terms.fold(directions[bit - degree] >> degree, |sum, back| sum ^ directions[bit - back])
            };
        }
        directions
    }))
}

/// Multiplies by a random triangular matrix over GF(2), in which each bit affects only lower ones. Returns a random shift.
pub(super) fn scramble(directions: &mut Directions, seed: u64, dimension: usize) -> u64 {
    let key = split_mix(seed, dimension);
    let columns: [u64; 64] = std::array::from_fn(|bit| (split_mix(key, bit) | 1 << 63) >> (63 - bit));
    for direction in directions {
        let mut bits = std::mem::take(direction);
        while bits != 0 {
            *direction ^= columns[bits.trailing_zeros() as usize];
            bits &= bits - 1;
        }
    }
    split_mix(key, 64)
}

/// Value `index` of the SplitMix64 sequence from `seed`.
fn split_mix(seed: u64, index: usize) -> u64 {
    let x = seed.wrapping_add((index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let x = (x ^ x >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}
