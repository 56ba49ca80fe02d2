//! How a length is taken apart: into passes over memory, and into radices in a block.

use crate::dtype::DType;
use crate::expr::HELD_BYTES;

/// The primes that have butterflies.
const PRIMES: [usize; 6] = [13, 11, 7, 5, 3, 2];
const MAX_RADIX: usize = 16;
/// The complex numbers that a thread holds.
const MAX_SLOTS: usize = 21;
/// The longest line that is not contiguous and still takes one pass. A block then holds enough such lines to fill a sector.
const MAX_STRIDED: usize = 2048;
/// The longest line of one pass among several, which fills two.
const MAX_FACTOR: usize = 1024;
/// What a team should move at once. Lines of 64 on an H100 take 457 µs in pieces of 32 bytes, where a copy takes 359.
const PIECE_BYTES: usize = 64;
const SECTOR_BYTES: usize = 32;
/// Each thread of a bundle reads all of its lines.
const MAX_BUNDLE: usize = 4;

/// The least length from `len` on whose prime factors are 2, 3, 5 and 7. Transforms of such lengths are the quickest, so it
/// is what to pad to.
///
/// It gives `len` itself if no such length fits a `usize`.
///
/// ```
/// assert_eq!(gpuarray::next_fast_len(1009), 1024);
/// assert_eq!(gpuarray::next_fast_len(10_001), 10_080);
/// ```
#[doc(alias = "good_size")]
pub fn next_fast_len(len: usize) -> usize {
    let multiples = |start: usize, prime: usize| {
        std::iter::successors(Some(start), move |&n| n.checked_mul(prime).filter(|_| n < len))
    };
    let odd = multiples(1, 7).flat_map(|n| multiples(n, 5)).flat_map(|n| multiples(n, 3));
    odd.filter_map(|odd| doubled_to(odd, len)).min().unwrap_or(len)
}

fn doubled_to(odd: usize, len: usize) -> Option<usize> {
    len.div_ceil(odd).checked_next_power_of_two()?.checked_mul(odd)
}

/// The length of the circular convolution that gives a transform of `len`. There are few, so that kernels serve again.
pub(super) fn convolution_len(len: usize) -> usize {
    [1, 3, 5].into_iter().filter_map(|odd| doubled_to(odd, 2 * len - 1)).min().expect("an array is shorter")
}

/// The prime factors, largest first, if all have butterflies.
fn primes(mut len: usize) -> Option<Vec<usize>> {
    let mut factors = Vec::new();
    for prime in PRIMES {
        while len > 1 && len.is_multiple_of(prime) {
            factors.push(prime);
            len /= prime;
        }
    }
    (len == 1).then_some(factors)
}

/// The lengths of the passes over memory, if the length has no large prime factor.
pub(super) fn passes(len: usize, complex: DType, is_contiguous: bool) -> Option<Vec<usize>> {
    let primes = primes(len)?;
    if len <= if is_contiguous { HELD_BYTES / complex.size() } else { MAX_STRIDED } {
        return Some(vec![len]);
    }
    let balanced = |passes: usize| {
        let mut factors = vec![1; passes];
        primes.iter().for_each(|prime| *factors.iter_mut().min().expect("there are two or more") *= prime);
        factors
    };
    (2..).map(balanced).find(|factors| factors.iter().all(|&factor| factor <= MAX_FACTOR))
}

/// If columns of `len` are too long for one pass, a factor that leaves one, and that is few enough rows for a block to
/// transform across as well. It holds `held` numbers of each row, and a row of the spectrum has `width`.
pub(super) fn bundle(len: usize, held: usize, width: usize, complex: DType) -> Option<usize> {
    // Pieces of one sector are slow if they straddle two.
    let longest = if (width * complex.size()).is_multiple_of(SECTOR_BYTES) { MAX_STRIDED } else { MAX_FACTOR };
    let fitting =
        (2..=MAX_BUNDLE).filter(|&rows| len.is_multiple_of(rows) && rows * held * complex.size() <= HELD_BYTES);
    let best = fitting.filter(|rows| len / rows <= longest).min_by_key(|&rows| (len / rows > MAX_FACTOR, rows));
    best.filter(|_| len > MAX_STRIDED && has_butterflies(len) && has_butterflies(held))
}

/// Every way to write `len` as radices of at most `most` that do not rise.
fn factorings(len: usize, most: usize) -> Vec<Vec<usize>> {
    if len == 1 {
        return vec![Vec::new()];
    }
    let firsts = (2..=most).filter(|&radix| len.is_multiple_of(radix));
    firsts
        .flat_map(|radix| factorings(len / radix, radix).into_iter().map(move |rest| [vec![radix], rest].concat()))
        .collect()
}

/// The radices of a line that fits a block, and the threads that share it.
///
/// They depend on nothing else, so neither a layout nor fusion changes a result.
pub(super) fn radices(len: usize, complex: DType) -> (Vec<usize>, usize) {
    let slots = |radix: usize, team: usize| (len / radix).div_ceil(team) * radix;
    // With this many, single primes always fit.
    let enough = len.div_ceil(11);
    let mut choices = Vec::new();
    for radices in factorings(len, MAX_RADIX).into_iter().filter(|radices| !radices.is_empty()) {
        let teams = radices.iter().flat_map(|&radix| (1..=MAX_SLOTS / radix).map(move |k| (len / radix).div_ceil(k)));
        for team in teams.chain([enough]).filter(|&team| team <= enough.max(128)) {
            let has_work = radices.iter().any(|&radix| len / radix >= team);
            if has_work && radices.iter().all(|&radix| slots(radix, team) <= MAX_SLOTS) {
                // A pass costs its slots, idle or not, and its addresses. A small team moves memory in small pieces.
                let work: usize = radices.iter().map(|&radix| team * (slots(radix, team) + 2)).sum();
                let pieces = |radix: usize| PIECE_BYTES.div_ceil(team.min(len / radix) * complex.size());
                let waste = len * (pieces(radices[0]) + pieces(radices[radices.len() - 1]));
                choices.push((work + waste, radices.clone(), team));
            }
        }
    }
    choices.into_iter().min().map_or((vec![1], 1), |(_, radices, team)| (radices, team))
}

pub(super) fn has_butterflies(len: usize) -> bool {
    primes(len).is_some()
}
