//! Kernels that fault, and check mode. Each test has its own process, as a fault can take all contexts with it.

use crate::support::*;
use cuda_safe::*;
use std::sync::mpsc::{RecvTimeoutError::Disconnected, channel};

const SOURCE: &str = "
__global__ void fail(int *x) { assert(*x == 12345); }
__global__ void trap(int *x) { if (*x == 0) __trap(); }
__global__ void set(const float *unused, float *x, int first) { x[first + int(threadIdx.x)] = 1; }
";
const CHECK: &[(&str, &str)] = &[("CUDA_SAFE_CHECK", "1")];

#[test]
fn a_fault_is_reported_at_the_next_wait_and_drops_are_quiet() {
    isolated("faults::a_fault_is_reported_at_the_next_wait_and_drops_are_quiet", &[], || {
        let (context, pushed) = own_context()?;
        let (fail, mut x) = (SourceModule::new(SOURCE)?.kernel("fail")?, DeviceBuffer::<i32>::zeros(1)?);
        let make = |_| {
            let graph = Graph::capture(|| DeviceBuffer::<u8>::zeros(9))?;
            Ok((graph, Stream::new()?, Event::record()?, PinnedBuffer::register(vec![0u8; 9000])?, Kernels::new()?))
        };
        let resources = (0..4).map(make).collect::<Result<Vec<_>>>()?;
        // Long enough that the fault comes after the calls below, also on a busy machine.
        (0..10).try_for_each(|_| stall(&Stream::current()?))?;
        unsafe { fail.launch(&Launch::new(1, 1), &mut x) }?;
        let (sender, receiver) = channel();
        Stream::current()?.add_callback(move || _ = sender.send(()))?;
        let pending = Stream::current()?.completion()?;
        assert_fails!(block_on(pending), Driver, "CUDA_ERROR_ASSERT", "assert failed in a kernel", "CUDA_SAFE_CHECK");
        assert!(receiver.recv_timeout(PATIENCE) == Err(Disconnected), "the callback is dropped unrun");
        let cause = context.poisoned().expect("the fault is remembered").clone();
        assert!(cause.is_sticky());
        for later in [x.to_vec().map(drop), DeviceBuffer::<u8>::uninit(1).map(drop), resources[0].0.launch().map(drop)]
        {
            assert_eq!(later.unwrap_err().to_string(), cause.to_string());
        }
        drop((pushed, context, resources, x, fail));
        Ok(())
    });
}

#[test]
fn a_trap_is_one_error_and_twenty_drops_are_quiet() {
    if !is_child() {
        let printed = passed(child("faults::a_trap_is_one_error_and_twenty_drops_are_quiet").output());
        return assert!(printed.contains("dropping\ndropped\n"), "{printed}");
    }
    let run = || -> Result<()> {
        let (trap, mut x) = (SourceModule::new(SOURCE)?.kernel("trap")?, DeviceBuffer::<i32>::zeros(1)?);
        let make = |_| Ok((Stream::new()?, Event::record()?, x.try_clone()?, PinnedBuffer::<u8>::zeros(9)?));
        let resources = (0..5).map(make).collect::<Result<Vec<_>>>()?;
        unsafe { trap.launch(&Launch::new(1, 1), &mut x) }?;
        assert_fails!(x.context().synchronize(), Driver, "a kernel trapped");
        eprintln!("dropping");
        drop((resources, trap, x));
        eprintln!("dropped");
        Ok(())
    };
    run().unwrap();
}

#[test]
fn check_mode_names_the_kernel_and_the_argument() {
    isolated("faults::check_mode_names_the_kernel_and_the_argument", CHECK, || {
        let (set, other) = (SourceModule::new(SOURCE)?.kernel("set")?, DeviceBuffer::<f32>::zeros(1)?);
        let (mut x, mut host) = (DeviceBuffer::<f32>::zeros(100)?, [0.0f32; 100]);
        let (all, many) = (Launch::new(1, 100), Launch::new(1, 400));
        assert_fails!(
            unsafe { set.launch(&many, (&other, &mut x, 0)) },
            Check,
            "`set`",
            "1200 bytes past",
            "argument 2"
        );
        assert_fails!(unsafe { set.launch(&all, (&other, &mut x, -1)) }, Check, "4 bytes before", "argument 2");
        assert_fails!(
            unsafe { set.launch(&all, (In(&[0f32]), Out(&mut host), 1)) },
            Check,
            "4 bytes past",
            "argument 2"
        );
        unsafe { set.launch(&all, (&other, &mut x, 0)) }?;
        let graph = Graph::capture(|| x.try_clone())?;
        assert_eq!(graph.launch()?.to_vec()?, [1.0; 100]);

        let fail = SourceModule::new(SOURCE)?.kernel("fail")?;
        assert_fails!(unsafe { fail.launch(&all, In(&[0])) }, Check, "kernel `fail`", "assert");
        let later = x.to_vec().unwrap_err();
        assert!(later.is_sticky() && later.to_string().contains("kernel `fail`"), "{later}");
        assert!(!later.to_string().contains("CUDA_SAFE_CHECK"), "{later}");
        Ok(())
    });
}

#[test]
#[cfg(feature = "emu")]
fn a_running_callback_survives_a_fault_on_another_stream() {
    // On the emulator, since a real driver may hold the fault back until the callback has returned.
    isolated("faults::a_running_callback_survives_a_fault_on_another_stream", &[("CUDA_SAFE_DEVICE", "cpu")], || {
        let (fail, mut x) = (SourceModule::new(SOURCE)?.kernel("fail")?, DeviceBuffer::<i32>::zeros(1)?);
        let (stream, (inside, progress), (release, gate)) = (Stream::new()?, channel(), channel::<()>());
        stream.add_callback(move || {
            inside.send(()).unwrap();
            _ = gate.recv();
            panic!("on purpose");
        })?;
        assert!(!stream.is_done()? && progress.recv().is_ok());
        unsafe { fail.launch(&Launch::new(1, 1), &mut x) }?;
        assert_fails!(x.to_vec(), Driver, "CUDA_ERROR_ASSERT");
        drop((stream, release));
        assert!(progress.recv().is_err());
        Ok(())
    });
}
