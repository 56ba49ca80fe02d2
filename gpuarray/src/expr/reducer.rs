//! The table of ways to combine many values into one.

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reducer {
    /// For `explain`.
    pub(crate) name: &'static str,
    /// The template in `reducers.cuh`.
    pub(crate) device: &'static str,
    /// The result of no values at all, if there is one.
    pub(crate) empty: Option<u8>,
    /// The result is a position among the values, not a value.
    pub(crate) finds_position: bool,
    /// The most that a partial result takes: a complex double, a value and its position, or four doubles.
    pub(crate) state_bytes: usize,
}

impl Reducer {
    /// Whether its state is a value, so that results of parts merge as any values do.
    pub(crate) fn merges_results(&self) -> bool {
        matches!(self.device, "Sum" | "Min" | "Max")
    }
}

const fn combining(name: &'static str, device: &'static str, empty: Option<u8>) -> Reducer {
    Reducer { name, device, empty, finds_position: false, state_bytes: 16 }
}

const fn finding(name: &'static str, device: &'static str) -> Reducer {
    Reducer { name, device, empty: None, finds_position: true, state_bytes: 16 }
}

pub(crate) static SUM: Reducer = combining("sum", "Sum", Some(0));
/// The sum of squared distances from the mean, of real floats.
pub(crate) static DEVIATIONS: Reducer = Reducer { state_bytes: 32, ..combining("var", "Deviations", Some(0)) };
pub(crate) static PRODUCT: Reducer = Reducer { state_bytes: 32, ..combining("prod", "Product", Some(1)) };
pub(super) static ANY: Reducer = combining("any", "Max", Some(0));
pub(super) static ALL: Reducer = combining("all", "Min", Some(1));
pub(crate) static MIN: Reducer = combining("min", "Min", None);
pub(crate) static MAX: Reducer = combining("max", "Max", None);
pub(crate) static NAN_MIN: Reducer = combining("nanmin", "NanMin", None);
pub(crate) static NAN_MAX: Reducer = combining("nanmax", "NanMax", None);
pub(super) static ARGMIN: Reducer = finding("argmin", "ArgMin");
pub(super) static ARGMAX: Reducer = finding("argmax", "ArgMax");
pub(super) static NAN_ARGMIN: Reducer = finding("nanargmin", "NanArgMin");
pub(super) static NAN_ARGMAX: Reducer = finding("nanargmax", "NanArgMax");
