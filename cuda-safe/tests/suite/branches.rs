//! Captures that fork and join.

use crate::slices::random_work;
use crate::support::*;
use cuda_safe::*;
use std::sync::{Arc, Mutex};

fn edges<R>(graph: &Graph<R>) -> Result<usize> {
    let file = tempfile::NamedTempFile::new()?;
    graph.write_dot(file.path())?;
    Ok(std::fs::read_to_string(file.path())?.matches("->").count())
}

#[test]
fn branches_have_only_the_edges_that_their_data_needs() -> Result<()> {
    let (kernels, streams) = (Kernels::new()?, [Stream::new()?, Stream::new()?, Stream::new()?]);
    let mut buffer = DeviceBuffer::<u32>::zeros(3)?;
    let mut fan = || {
        kernels.bump(&mut buffer, 1)?;
        for (index, stream) in streams.iter().enumerate() {
            stream.with(|| kernels.bump(buffer.slice_mut(index..=index)?, index as u32))?;
        }
        kernels.plus(&buffer, 10)
    };
    let (chain, fanned) = (Graph::capture(&mut fan)?, Graph::capture_branches(&mut fan)?);
    // The driver may or may not leave out the edge from the first kernel to the last.
    assert_eq!((edges(&chain)?, fanned.node_count()?), (4, 5));
    assert!((6..=7).contains(&edges(&fanned)?));
    assert_eq!((fanned.launch()?.to_vec()?, chain.launch()?.to_vec()?), (vec![11, 12, 13], vec![12, 14, 16]));
    Ok(())
}

#[test]
fn random_branches_give_the_result_of_program_order() -> Result<()> {
    let (kernels, streams) = (Kernels::new()?, [Stream::new()?, Stream::new()?, Stream::new()?, Stream::current()?]);
    for seed in 100..106 {
        let mut expected: Vec<u32> = (0..if seed % 2 == 0 { 24 } else { 600 }).collect();
        let mut buffer = DeviceBuffer::from_slice(&expected)?;
        let graph = Graph::capture_branches(|| random_work(seed, &kernels, &streams, &mut buffer))?;
        (0..2).try_for_each(|_| graph.launch().map(|on_host| on_host(&mut expected)))?;
        assert_eq!(buffer.to_vec()?, expected, "seed {seed}");
    }
    Ok(())
}

#[test]
fn temporaries_of_two_branches_stay_apart() -> Result<()> {
    let (kernels, input) = (Kernels::new()?, DeviceBuffer::full(100, 1u32)?);
    let twice = |amount| Stream::new()?.with(|| kernels.plus(&kernels.plus(&input, amount)?, amount));
    let graph = Graph::capture_branches(|| Ok((twice(1)?, twice(5)?)))?;
    let (first, second) = graph.launch()?;
    assert_eq!((edges(&graph)?, first.to_vec()?, second.to_vec()?), (2, vec![3; 100], vec![11; 100]));
    Ok(())
}

#[test]
fn events_order_callbacks_which_run_at_every_launch() -> Result<()> {
    let (log, [first, second, third]) =
        (Arc::new(Mutex::new(String::new())), [Stream::new()?, Stream::new()?, Stream::new()?]);
    let say = |stream: &Stream, letter| {
        let log = log.clone();
        stream.add_graph_callback(move || log.lock().unwrap().push(letter))
    };
    let graph = Graph::capture_branches(|| {
        say(&first, 'a')?;
        let event = first.record()?;
        second.wait_for_event(&event)?;
        second.with(|| say(&Stream::current()?, 'b'))?;
        third.wait_for(&second)?;
        say(&third, 'c').map(|()| event)
    })?;
    let chain = Graph::capture(|| say(&first, 'd'))?;
    graph.launch().and(chain.launch()).and(graph.launch())?;
    Stream::current()?.synchronize()?;
    assert_eq!(*log.lock().unwrap(), "abcdabc");

    assert_fails!(graph.output().synchronize(), Capture, "edge of a capture");
    assert_fails!(first.wait_for_event(graph.output()), Capture, "edge of a capture");
    assert_fails!(say(&first, 'e'), Capture, "inside its capture");
    drop((graph, chain));
    Stream::current()?.synchronize()?;
    assert_eq!(Arc::strong_count(&log), 1);
    Ok(())
}

#[test]
fn a_failed_capture_leaves_its_streams_as_they_were() -> Result<()> {
    let (side, mut buffer) = (Stream::new()?, DeviceBuffer::from_slice(&[1u32])?);
    let outside = side.record()?;
    let failed = Graph::capture_branches(|| {
        side.with(|| buffer.fill(2))?;
        // The stream itself does not capture, so other threads can go on using it.
        std::thread::scope(|threads| threads.spawn(|| side.with(|| buffer.to_vec())).join().unwrap())?;
        side.wait_for_event(&outside)
    });
    assert_fails!(failed, Capture, "edge of a capture");
    assert_eq!(side.with(|| buffer.to_vec())?, [1]);
    side.context().synchronize()
}
