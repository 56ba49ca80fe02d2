//! Values against NumPy's, from the fixtures that `ci/numpy_fixtures.py` writes.

mod array_api;
mod cases;
mod compare;
mod every_float;
mod halves;
mod known_faults;

use compare::check;

#[test]
fn integer_and_bool_operations_match() {
    check(&cases::elementwise::integers());
}

#[test]
fn float_operations_match() {
    check(&cases::elementwise::floats());
}

#[test]
fn complex_operations_match() {
    check(&cases::elementwise::complexes());
}

#[test]
fn every_cast_matches() {
    check(&cases::elementwise::casts());
}

#[test]
fn reductions_match() {
    check(&cases::reductions::reductions());
}

#[test]
fn moved_data_matches() {
    check(&cases::moving::everything());
}

#[test]
fn scans_match() {
    check(&cases::scans::scans());
}

#[test]
fn sorting_and_searching_match() {
    check(&cases::order::everything());
}

#[test]
fn small_functions_match() {
    check(&cases::small::functions());
}

#[test]
fn contractions_match() {
    check(&cases::small::contractions());
}

#[test]
fn scatters_and_histograms_match() {
    check(&cases::small::scatters());
}

#[test]
fn order_statistics_match() {
    check(&cases::statistics::ranks());
}

#[test]
fn filters_match() {
    check(&cases::statistics::filters());
}

#[test]
fn sparse_products_match() {
    check(&cases::statistics::sparse());
}
