//! Capture and replay.

use crate::support::*;
use cuda_safe::*;

#[test]
fn a_graph_runs_only_when_launched_and_sees_new_values() -> Result<()> {
    let (kernels, mut buffer) = (Kernels::new()?, DeviceBuffer::full(100, 0)?);
    let graph = Graph::capture(|| {
        kernels.bump(&mut buffer, 1)?;
        Stream::new()?.with(|| kernels.plus(&buffer, 100))
    })?;
    assert_eq!((buffer.to_vec()?, graph.node_count()?), (vec![0; 100], 2));
    graph.launch()?;
    assert_eq!(graph.launch()?.to_vec()?, [102; 100]);
    buffer.fill(50)?;
    graph.launch()?;
    assert_eq!(graph.into_output().to_vec()?, [151; 100]);
    Ok(())
}

#[test]
fn a_graph_owns_all_it_touched() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let (kernels, input) = (Kernels::new()?, DeviceBuffer::full(100, 1)?);
    let graph = Graph::capture(|| kernels.plus(&kernels.plus(&input, 1)?, 1))?;
    drop((kernels, input));
    context.trim_pool()?;
    let others = (0..4).map(|_| DeviceBuffer::full(100, 9u32)).collect::<Result<Vec<_>>>()?;
    assert_eq!(graph.launch()?.to_vec()?, [3; 100]);
    others.iter().try_for_each(|other| other.to_vec().map(|values| assert_eq!(values, [9; 100])))?;
    drop((graph, others));
    assert_eq!(context.pool_stats().in_use, 0);
    context.trim_pool()
}

#[test]
fn a_launch_is_ordered_like_a_kernel_and_outlives_its_graph() -> Result<()> {
    let (kernels, first, second, mut buffer) =
        (Kernels::new()?, Stream::new()?, Stream::new()?, DeviceBuffer::full(9, 0)?);
    let graph = Graph::capture(|| kernels.bump(&mut buffer, 1))?;
    stall(&first)?;
    first.with(|| buffer.fill(10))?;
    second.with(|| graph.launch().map(drop))?;
    drop(graph);
    assert_eq!(buffer.to_vec()?, [11; 9]);
    Ok(())
}

#[test]
fn temporaries_are_reused_inside_a_capture() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let (kernels, start) = (Kernels::new()?, DeviceBuffer::full(1024, 0)?);
    let graph = Graph::capture(|| (1..100).try_fold(kernels.plus(&start, 1)?, |last, _| kernels.plus(&last, 1)))?;
    assert_eq!(context.pool_stats().in_use, 3 * 4096);
    graph.launch()?;
    assert_eq!(graph.launch()?.to_vec()?, [100; 1024]);
    Ok(())
}

#[test]
fn uploads_and_fills_replay_unchanged() -> Result<()> {
    let mut values = vec![1u32, 2, 3];
    let graph = Graph::capture(|| {
        let (kernels, mut uploaded, mut sum) =
            (Kernels::new()?, DeviceBuffer::from_slice(&values)?, DeviceBuffer::<u32>::zeros(3)?);
        kernels.bump(&mut uploaded, 1)?;
        unsafe { kernels.add.launch(&Launch::new(1, 3), (&mut sum, In(&[7u32, 8, 9]), 1u32, 3usize)) }?;
        Ok((uploaded, sum, DeviceBuffer::full(5000, 0.1f64)?))
    })?;
    values.fill(0);
    graph.launch()?;
    let (uploaded, sum, filled) = graph.launch()?;
    assert_eq!((uploaded.to_vec()?, sum.to_vec()?, filled.to_vec()?), (vec![2, 3, 4], vec![8, 9, 10], vec![0.1; 5000]));
    Ok(())
}

#[test]
fn what_cannot_be_recorded_is_an_error_and_leaves_the_capture_whole() -> Result<()> {
    let (kernels, mut buffer, pinned) = (Kernels::new()?, DeviceBuffer::full(4, 0)?, PinnedBuffer::<u32>::zeros(4)?);
    let (empty, other) = (Graph::capture(|| Ok(()))?, Device::auto()?.create_context()?);
    let graph = Graph::capture(|| {
        assert!(buffer.context().is_capturing());
        assert_fails!(buffer.to_vec(), Capture, "read to the host");
        assert_fails!(buffer.to_vec_async(), Capture, "read to the host");
        assert_fails!(unsafe { kernels.bump.launch(&Launch::new(1, 1), (InOut(&mut [0u32]), 1u32, 1usize)) }, Capture);
        assert_fails!(pinned.read(), Capture);
        assert_fails!(buffer.context().synchronize(), Capture);
        assert_fails!(Stream::current()?.synchronize(), Capture);
        assert_fails!(Stream::current()?.add_callback(|| ()), Capture);
        assert_fails!(Event::record(), Capture);
        assert_fails!(empty.launch(), Capture);
        assert_fails!(Graph::capture(|| Ok(())), Capture, "another capture");
        assert_fails!(other.with(|| DeviceBuffer::<u8>::zeros(1)), Capture, "one context");
        kernels.bump(&mut buffer, 1)
    })?;
    empty.launch()?;
    graph.launch()?;
    assert_eq!(buffer.to_vec()?, [1; 4]);
    Ok(())
}

#[test]
fn an_error_or_a_panic_ends_the_capture_cleanly() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let (kernels, buffer) = (Kernels::new()?, DeviceBuffer::full(4, 1)?);
    assert_fails!(Graph::capture(|| kernels.plus(&buffer, 1)?.to_vec()), Capture);
    let panicking = || Graph::capture(|| kernels.plus(&buffer, 1).map(|_| panic!("on purpose")));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(panicking)).is_err());
    assert_eq!((context.is_capturing(), context.pool_stats().in_use), (false, 256));
    assert_eq!(kernels.plus(&buffer, 1)?.to_vec()?, [2; 4]);
    context.synchronize()
}

#[test]
fn other_threads_work_and_wait_during_a_capture() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let (kernels, mut buffer) = (Kernels::new()?, DeviceBuffer::full(4, 1)?);
    let graph = Graph::capture(|| {
        kernels.bump(&mut buffer, 1)?;
        let recording = Stream::current()?;
        let elsewhere = || {
            assert_fails!(recording.with(|| DeviceBuffer::<u8>::zeros(1)), Capture);
            assert_fails!(recording.synchronize(), Capture);
            assert_eq!(context.with(|| Kernels::new()?.plus(&buffer, 5)?.to_vec())?, [6; 4]);
            context.synchronize()?;
            context.trim_pool()
        };
        std::thread::scope(|scope| scope.spawn(elsewhere).join().unwrap())?;
        kernels.bump(&mut buffer, 1)
    })?;
    graph.launch()?;
    assert_eq!(buffer.to_vec()?, [3; 4]);
    Ok(())
}

#[test]
fn a_graph_is_written_as_dot() -> Result<()> {
    let (kernels, mut buffer, folder) = (Kernels::new()?, DeviceBuffer::full(4, 1)?, tempfile::tempdir().unwrap());
    let (graph, path) = (Graph::capture(|| kernels.bump(&mut buffer, 1))?, folder.path().join("graph.dot"));
    graph.write_dot(&path)?;
    let dot = std::fs::read_to_string(path).unwrap();
    assert!(dot.contains("digraph") && dot.contains("bump"), "{dot}");
    assert_fails!(graph.write_dot(folder.path().join("absent/graph.dot")), Io, "absent");
    Ok(())
}

#[test]
fn the_output_can_be_changed_between_launches() -> Result<()> {
    let (kernels, mut buffer) = (Kernels::new()?, DeviceBuffer::full(2, 0)?);
    let mut graph = Graph::capture(move || kernels.bump(&mut buffer, 1).map(|()| buffer))?;
    graph.output_mut().fill(10)?;
    graph.launch()?;
    assert_eq!(graph.output().to_vec()?, [11, 11]);
    Ok(())
}

#[test]
fn the_try_forms_pass_on_an_error_of_the_users_own() -> Result<()> {
    type Failure = Box<dyn std::error::Error>;
    let (stream, mut buffer) = (Stream::new()?, DeviceBuffer::from_slice(&[1])?);
    let mut fill = |text: &str| -> Result<(), Failure> {
        buffer.fill(2)?;
        Ok(buffer.fill(text.parse()?)?)
    };
    assert!(stream.try_with(|| fill("x")).unwrap_err().is::<std::num::ParseIntError>());
    stream.context().try_with(|| fill("3")).unwrap();
    assert!(Graph::try_capture(|| fill("x")).unwrap_err().is::<std::num::ParseIntError>());
    assert!(!stream.context().is_capturing());
    let graph = Graph::try_capture(|| fill("4")).unwrap();
    assert_eq!(buffer.to_vec()?, [3]);
    graph.launch()?;
    assert_eq!(buffer.to_vec()?, [4]);
    Ok(())
}
