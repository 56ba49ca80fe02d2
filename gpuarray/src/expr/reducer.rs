//! The table of ways to combine many values into one.

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reducer {
    /// The template in `reducers.cuh`.
    pub(crate) device: &'static str,
    /// The result of no values at all, if there is one.
    pub(crate) empty: Option<u8>,
    /// The result is a position among the values, not a value.
    pub(crate) finds_position: bool,
    /// The most that a partial result takes: a complex double, a value and its position, or four doubles.
    pub(crate) state_bytes: usize,
}

const fn combining(device: &'static str, empty: Option<u8>) -> Reducer {
    Reducer { device, empty, finds_position: false, state_bytes: 16 }
}

const fn finding(device: &'static str) -> Reducer {
    Reducer { device, empty: None, finds_position: true, state_bytes: 16 }
}

pub(crate) static SUM: Reducer = combining("Sum", Some(0));
/// The sum of squared distances from the mean, of real floats.
pub(crate) static DEVIATIONS: Reducer = Reducer { state_bytes: 32, ..combining("Deviations", Some(0)) };
pub(super) static PRODUCT: Reducer = Reducer { state_bytes: 32, ..combining("Product", Some(1)) };
pub(super) static ANY: Reducer = combining("Max", Some(0));
pub(super) static ALL: Reducer = combining("Min", Some(1));
pub(super) static MIN: Reducer = combining("Min", None);
pub(super) static MAX: Reducer = combining("Max", None);
pub(super) static NAN_MIN: Reducer = combining("NanMin", None);
pub(super) static NAN_MAX: Reducer = combining("NanMax", None);
pub(super) static ARGMIN: Reducer = finding("ArgMin");
pub(super) static ARGMAX: Reducer = finding("ArgMax");
pub(super) static NAN_ARGMIN: Reducer = finding("NanArgMin");
pub(super) static NAN_ARGMAX: Reducer = finding("NanArgMax");
