//! A name means on the device what it means to rustc, or is refused.

use cuda_safe::thread::*;
use cuda_safe::{Launch, Out, Result, kernel, num_traits::Float};

/// Hides `thread::count`.
fn count() -> usize {
    7
}

#[kernel]
fn calls_the_wrong_count(out: &mut [usize]) {
    out[index()] = count();
}

#[test]
fn an_unmarked_function_does_not_pass_for_one_that_it_hides() {
    let problem = calls_the_wrong_count.source().unwrap_err().to_string();
    assert!(problem.contains("names::count` hides a device function"), "{problem}");
}

macro_rules! nested_loops {
    ($name:ident, $label:tt) => {
        #[kernel]
        fn $name(out: &mut [u32]) {
            $label: for _ in 0..3 {
                'rows: for column in 0..4 {
                    out[0] += Ord::min(1, <f32 as Float>::sqrt(4.0) as u32);
                    if column == 0 {
                        continue 'rows;
                    }
                    break $label;
                }
            }
        }
    };
}
nested_loops!(from_a_macro, 'rows);

#[test]
fn a_macros_labels_stay_apart_from_its_callers() -> Result<()> {
    let mut out = [0];
    from_a_macro.launch(&Launch::new(1, 1), (Out(&mut out),))?;
    assert_eq!(out, [2]);
    Ok(())
}
