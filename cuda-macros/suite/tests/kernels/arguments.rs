//! Every form of argument reaches the kernel, and those that cannot are refused.

use bytemuck::{Pod, Zeroable};
use cuda_safe::half::f16;
use cuda_safe::{Device, DeviceBuffer, GrowableBuffer, In, InOut, Launch, ManagedBuffer, NdSlice, Null, Out};
use cuda_safe::{PinnedBuffer, Result, Shaped, Value, device, kernel, thread};

#[kernel]
fn add(to: &mut [i32], from: &[i32]) {
    if thread::index() < from.len() {
        to[thread::index()] += from[thread::index()];
    }
}

#[test]
fn buffers_slices_and_host_memory_all_fit() -> Result<()> {
    let launch = Launch::new(1, 4);
    let (mut device, mut pinned, mut host) = (DeviceBuffer::zeros(4)?, PinnedBuffer::zeros(4)?, [10; 4]);
    add.launch(&launch, (&mut device, In(&[1, 2, 3, 4])))?;
    add.launch(&launch, (&mut pinned, &device))?;
    let (mut front, back) = device.split_at_mut(2)?;
    add.launch(&launch, (&mut front, &back))?;
    add.launch(&launch, (back, pinned.as_slice().slice(3..)?))?;
    add.launch(&launch, (Some(&mut device), None::<&DeviceBuffer<i32>>))?;
    add.launch(&launch, (Null, Null))?;
    add.launch(&launch, (InOut(&mut host), Some(&device)))?;
    assert_eq!(host, [14, 16, 17, 14]);
    add.launch(&Launch::for_elements(0), (Out(&mut []), In(&[])))?;

    let mut managed = ManagedBuffer::zeros(4)?;
    add.launch(&launch, (&mut managed, &pinned))?;
    assert_eq!(*managed.read()?, [1, 2, 3, 4]);
    // The emulator has no virtual memory, so this one is only compiled.
    let _ = |growable: &mut GrowableBuffer<i32>| add.launch(&launch, (growable, &managed));
    Ok(())
}

#[test]
fn a_kernel_runs_in_its_arguments_context() -> Result<()> {
    let context = Device::auto()?.create_context()?;
    let (mut there, here) = (context.with(|| DeviceBuffer::zeros(2))?, DeviceBuffer::zeros(2)?);
    add.launch(&Launch::new(1, 2), (&mut there, In(&[5, 6])))?;
    assert!(
        add.launch(&Launch::new(1, 2), (&mut there, &here)).unwrap_err().to_string().contains("different contexts")
    );
    assert!(add.launch(&Launch::new(1, 5000), (&mut there, Null)).unwrap_err().to_string().contains("limit"));
    assert_eq!(there.to_vec()?, [5, 6]);
    Ok(())
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    kind: u16,
    mass: f16,
}

#[kernel]
fn gather(
    out: &mut [Particle],
    flag: bool,
    model: Particle,
    byte: i8,
    more: [f64; 2],
    table: NdSlice<'_, u16, 2>,
    bits: &[bool],
) {
    out[0] = Particle { kind: table[[1, 0]] + table.len() as u16 + bits[0] as u16, ..model };
    out[0].position[1] = if flag { byte as f32 + more[1] as f32 } else { 0.0 };
}

#[test]
fn values_of_any_size_keep_their_places() -> Result<()> {
    let model = Particle { position: [1.0, 2.0, 3.0], kind: 0, mass: f16::ONE };
    let (mut out, table, launch) = ([Particle::zeroed()], DeviceBuffer::from_slice(&[1, 2, 30, 4])?, Launch::new(1, 1));
    // A byte that is no `bool` counts as true.
    let bytes = DeviceBuffer::from_slice(&[200u8])?;
    let bits = bytes.as_slice().reinterpret::<bool>()?;
    gather.launch(&launch, (Out(&mut out), true, Value(model), -5, [0.0, 0.5], Shaped(&table, [2, 2]), bits))?;
    assert_eq!(out, [Particle { position: [1.0, -4.5, 3.0], kind: 35, ..model }]);

    let error = gather.launch(&launch, (Out(&mut out), true, model, 0, [0.0; 2], Shaped(&table, [3, 2]), bits));
    assert_eq!(error.unwrap_err().to_string(), "kernel `gather`, argument 6: 4 elements do not have the shape [3, 2]");
    Ok(())
}
