use crate::{assert_refused, dawdle, is_child, this_test_as_child};
use cuda_safe::*;
use std::io::{Read, Write};
use std::process::Stdio;

const LEN: usize = 1000;

#[test]
fn stray_bytes_and_empty_buffers_make_no_handle() -> Result<()> {
    assert_refused(IpcMemoryHandle::from_bytes(&[0; 7]), "7 bytes are not an IpcMemoryHandle");
    assert_refused(IpcEventHandle::from_bytes(&[0; IpcEventHandle::BYTES]), "not an IpcEventHandle");
    assert_refused(DeviceBuffer::<u8>::zeros(0)?.ipc_handle(), "empty");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_handle_is_for_its_own_kind_and_for_other_processes() -> Result<()> {
    let (buffer, event) = (DeviceBuffer::<u8>::zeros(6)?, IpcEvent::new()?);
    let handle = buffer.ipc_handle()?;
    assert_eq!(IpcMemoryHandle::from_bytes(&handle.to_bytes())?, handle);
    assert_refused(IpcMemoryHandle::from_bytes(&event.handle().to_bytes()), "not an IpcMemoryHandle");
    // SAFETY: the buffer and the event are alive, and all three calls are refused.
    unsafe {
        assert_refused(DeviceBuffer::<u32>::open_ipc(&handle), "6 shared bytes are not whole `u32`s");
        assert_refused(DeviceBuffer::<u8>::open_ipc(&handle), "the process that made it");
        assert_refused(IpcEvent::open(&event.handle()), "the process that made it");
    }
    assert_eq!(buffer.to_vec()?, [0; 6]);
    Ok(())
}

fn receive<const N: usize>(from: &mut impl Read) -> [u8; N] {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes).unwrap();
    bytes
}

/// Told through stdin, it answers through stderr.
fn child() -> Result<()> {
    let mut parent = std::io::stdin();
    let mut memory = || IpcMemoryHandle::from_bytes(&receive::<{ IpcMemoryHandle::BYTES }>(&mut parent));
    let handles = (memory()?, memory()?);
    let event = IpcEventHandle::from_bytes(&receive::<{ IpcEventHandle::BYTES }>(&mut parent))?;
    // SAFETY: the parent keeps all three until this process has exited, and the two take turns.
    let (mut shared, neighbour, event) = unsafe {
        (
            DeviceBuffer::<u32>::open_ipc(&handles.0)?,
            DeviceBuffer::<u32>::open_ipc(&handles.1)?,
            IpcEvent::open(&event)?,
        )
    };
    assert_eq!((shared.to_vec()?, neighbour.to_vec()?), (vec![1; LEN], vec![7; 3]));
    std::io::stderr().write_all(b"ready").unwrap();

    receive::<1>(&mut parent);
    Stream::current()?.wait_for_ipc_event(&event)?;
    assert_eq!(shared.to_vec()?, [2; LEN]);
    assert!(event.is_done()?);
    shared.fill(3)?;
    event.record()?;
    event.synchronize()
}

#[test]
#[ignore = "needs a GPU"]
fn two_processes_take_turns_on_one_buffer() -> Result<()> {
    if is_child() {
        return child();
    }
    let (neighbour, mut shared) = (DeviceBuffer::full(3, 7u32)?, DeviceBuffer::full(LEN, 1u32)?);
    let event = IpcEvent::new()?;
    let handles = [shared.ipc_handle()?.to_bytes(), neighbour.ipc_handle()?.to_bytes(), event.handle().to_bytes()];
    let mut child = this_test_as_child().stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut to_child = child.stdin.take().unwrap();
    to_child.write_all(handles.as_flattened()).unwrap();
    let answer = receive::<5>(child.stderr.as_mut().unwrap());

    let submitted = dawdle().and_then(|()| shared.fill(2)).and_then(|()| event.record());
    _ = to_child.write_all(b"!");
    let output = child.wait_with_output().unwrap();
    submitted?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[&answer[..], &output.stderr].concat()));
    assert_eq!(shared.to_vec()?, [3; LEN]);
    Ok(())
}
