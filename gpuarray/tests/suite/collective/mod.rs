//! Communicators. A scenario is what each rank does; most run against a stand-in for NCCL, and against NCCL on a GPU.
#![cfg(target_os = "linux")]

mod failures;
mod joining;
mod launching;
mod operations;

use gpuarray::Result;
use launching::{Library, launch};
use std::time::Duration;

/// No healthy wait comes near it.
const LONG: Duration = Duration::from_secs(25);

macro_rules! tests {
    ($library:ident: $($(#[$meta:meta])* $name:ident = $size:literal of $scenario:path;)*) => {$(
        #[test]
        $(#[$meta])*
        fn $name() -> Result<()> {
            launch(stringify!($name), Library::$library, $size, $scenario)
        }
    )*};
}

tests! {
    StandIn:
    one_rank_needs_no_peer = 1 of operations::all;
    two_ranks_run_each_operation = 2 of operations::all;
    three_ranks_run_each_operation = 3 of operations::all;
    ranks_that_disagree_get_errors_and_go_on = 2 of failures::disagreements;
    a_ring_with_one_bad_link_stays_in_step = 3 of failures::one_bad_link;
    a_killed_rank_is_an_error = 2 of failures::killed_rank;
    a_stuck_rank_is_a_timeout = 2 of failures::stuck_rank;
    a_rank_that_never_joins_is_a_timeout = 1 of joining::absent_rank;
    meeting_goes_wrong_with_clear_errors = 1 of joining::bad_meetings;
    the_real_ranks_join_whoever_else_comes = 1 of joining::crowded_meetings;
    threads_can_be_ranks = 1 of joining::threads;
}

tests! {
    Nccl:
    #[ignore = "needs a GPU"]
    nccl_runs_each_operation = 2 of operations::all;
    #[ignore = "needs a GPU"]
    nccl_ranks_that_disagree_get_errors_and_go_on = 2 of failures::disagreements;
    #[ignore = "needs a GPU"]
    nccl_killed_rank_is_an_error = 2 of failures::killed_rank;
    #[ignore = "needs a GPU"]
    nccl_stuck_rank_is_a_timeout = 2 of failures::stuck_rank;
    #[ignore = "needs a GPU"]
    nccl_rank_that_never_joins_is_a_timeout = 1 of joining::absent_rank;
}
