//! Devices, the context stack, threads, exit and fork.

use crate::support::*;
use cuda_safe::sys::*;
use cuda_safe::*;
use std::ptr::null_mut;

fn driver_current() -> CUcontext {
    let mut current = null_mut();
    assert_eq!(unsafe { Device::auto().unwrap().api().cuCtxGetCurrent(&mut current) }, CUDA_SUCCESS);
    current
}

#[test]
fn handles_are_send_and_sync() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Device, Context, Stream, Event, Graph, Kernel, Module, SourceModule, Global<f32>, Error)>();
    shareable::<(DeviceBuffer<u8>, PinnedBuffer<u8>, ManagedBuffer<u8>, Download<u8>, raw::Memory, raw::Routine)>();
}

#[test]
fn a_device_describes_itself() -> Result<()> {
    let device = Device::auto()?;
    let attributes = device.attributes()?;
    assert!(attributes.contains(&(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32)) && attributes.len() > 20);
    let major = device.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    assert_eq!(device.compute_capability().0 as i32, major);
    assert!(device.driver_version() >= (12, 0) && device.nvrtc_version()? >= (12, 0));
    assert_ne!(device.uuid()?, [0; 16]);
    assert!(device.pci_bus_id()?.contains(':') && !device.can_access_peer(&device)?);
    let info = Context::current()?.memory_info()?;
    assert!(info.free <= info.total && info.total == device.total_memory()?);
    assert!(load_report().contains(&format!("Default: {device}")));
    assert!(Device::gpu(Device::count()?).is_err());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_is_found_by_its_pci_address() -> Result<()> {
    let gpu = Device::gpu(0)?;
    assert_eq!(Device::from_pci_bus_id(&gpu.pci_bus_id()?)?, gpu);
    assert_fails!(Device::from_pci_bus_id("nonsense"), Argument, "nonsense");
    Ok(())
}

#[test]
fn a_misspelt_device_choice_is_an_error() {
    isolated("contexts::a_misspelt_device_choice_is_an_error", &[("CUDA_SAFE_DEVICE", "gpu:one")], || {
        assert_fails!(DeviceBuffer::<u8>::zeros(1), Argument, "CUDA_SAFE_DEVICE", "gpu:one");
        Ok(())
    });
}

#[test]
#[cfg(feature = "emu")]
fn the_default_device_can_be_set_in_code() {
    isolated("contexts::the_default_device_can_be_set_in_code", &[("CUDA_SAFE_DEVICE", "")], || {
        Device::cpu()?.set_default();
        assert!(DeviceBuffer::<u8>::zeros(1)?.context().device().is_cpu());
        Ok(())
    });
}

#[test]
#[cfg(feature = "emu")]
fn a_bad_setting_of_the_emulator_is_an_error() {
    isolated("contexts::a_bad_setting_of_the_emulator_is_an_error", &[("CUDA_EMU_WORKERS", "many")], || {
        assert_fails!(Device::cpu(), Library, "CUDA_EMU_WORKERS is `many`");
        Ok(())
    });
}

#[test]
#[cfg(feature = "emu")]
fn a_missing_cpp_compiler_is_the_first_thing_said() {
    let variables = [("CXX", "/no/such/c++"), ("CUDA_SAFE_DEVICE", "")];
    isolated("contexts::a_missing_cpp_compiler_is_the_first_thing_said", &variables, || {
        let has_driver = load().is_ok();
        let message = if has_driver { Device::cpu() } else { Device::auto() }.unwrap_err().to_string();
        assert!(message.starts_with("the CPU emulator needs a C++17 compiler"), "{message}");
        assert!(message.contains("/no/such/c++") && message.contains("install g++"), "{message}");
        assert_eq!(message.contains("driver was not found"), !has_driver, "{message}");
        Ok(())
    });
}

#[test]
fn settings_read_back() -> Result<()> {
    let context = Device::auto()?.create_context_with_flags(CU_CTX_SCHED_BLOCKING_SYNC)?;
    let (_pushed, mut flags) = (context.push()?, 0);
    assert_eq!(unsafe { context.device().api().cuCtxGetFlags(&mut flags) }, CUDA_SUCCESS);
    assert_eq!(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_BLOCKING_SYNC);
    context.set_limit(Limit::StackSize, 2048)?;
    assert_eq!(context.limit(Limit::StackSize)?, 2048);
    context.set_cache_config(CacheConfig::PreferL1)?;
    assert_eq!(context.cache_config()?, CacheConfig::PreferL1);
    assert_fails!(context.enable_peer_access(&context), Unsupported, "peer");
    Ok(())
}

#[test]
fn guards_drop_in_any_order_and_the_driver_follows() -> Result<()> {
    let (device, default) = (Device::auto()?, Context::current()?);
    assert_eq!(default, device.primary_context()?);
    let contexts = [device.create_context()?, device.create_context()?, default.clone()];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut guards = contexts.each_ref().map(|context| context.push().ok());
        for index in order {
            guards[index] = None;
            let top = guards.iter().rposition(Option::is_some).map(|top| &contexts[top]);
            assert_eq!(&Context::current()?, top.unwrap_or(&default));
            assert_eq!(driver_current(), top.map_or(null_mut(), Context::as_raw));
        }
    }
    Ok(())
}

#[test]
fn a_foreign_current_context_is_ignored_and_left_in_place() -> Result<()> {
    let (device, kernels, mut foreign) = (Device::auto()?, Kernels::new()?, null_mut());
    let buffer = DeviceBuffer::from_slice(&[1, 2])?;
    assert_eq!(unsafe { device.api().cuCtxCreate_v2(&mut foreign, 0, device.as_raw()) }, CUDA_SUCCESS);
    assert_eq!(Stream::new()?.with(|| kernels.plus(&buffer, 1))?.to_vec()?, [2, 3]);
    assert_eq!(DeviceBuffer::<u8>::zeros(1)?.context(), buffer.context());
    drop((buffer, kernels, device.create_context()?));
    assert_eq!(driver_current(), foreign);
    assert_eq!(unsafe { device.api().cuCtxDestroy(foreign) }, CUDA_SUCCESS);
    Ok(())
}

#[test]
fn resources_outlive_their_context_handle_on_another_thread() -> Result<()> {
    let made = Device::auto()?.create_context()?.with(|| Ok((Kernels::new()?, DeviceBuffer::from_slice(&[5])?)))?;
    let (kernels, buffer) = made;
    assert_eq!(std::thread::spawn(move || kernels.plus(&buffer, 1)?.to_vec()).join().unwrap()?, [6]);
    Ok(())
}

#[test]
fn mixing_contexts_is_an_error_but_copies_cross() -> Result<()> {
    let (kernels, buffer) = (Kernels::new()?, DeviceBuffer::from_slice(&[1, 2])?);
    let mut elsewhere = buffer.to_context(&Device::auto()?.create_context()?)?;
    assert_fails!(kernels.bump(&mut elsewhere, 1), Argument, "bump", "argument 1", "different contexts");
    assert_eq!(elsewhere.to_vec()?, [1, 2]);
    #[cfg(feature = "emu")]
    assert_eq!(
        elsewhere.to_context(&Device::cpu()?.primary_context()?)?.to_context(buffer.context())?.to_vec()?,
        [1, 2]
    );
    Ok(())
}

#[test]
fn threads_and_the_process_exit_cleanly_with_things_left_over() {
    static KEPT: std::sync::Mutex<Vec<DeviceBuffer<u32>>> = std::sync::Mutex::new(Vec::new());
    thread_local!(static LOCAL: std::cell::RefCell<Vec<(Pushed, DeviceBuffer<u32>)>> = Default::default());
    isolated("contexts::threads_and_the_process_exit_cleanly_with_things_left_over", &[], || {
        let leave = || -> Result<()> {
            LOCAL.with_borrow(|_| ());
            std::mem::forget(Device::auto()?.create_context()?.push()?);
            let left = (Stream::new()?.push()?, DeviceBuffer::full(9, 1)?);
            LOCAL.with_borrow_mut(|local| local.push(left));
            Ok(())
        };
        std::thread::spawn(leave).join().unwrap()?;
        let panicking = std::thread::spawn(|| own_context().map(|_held| panic!("on purpose")));
        assert!(panicking.join().is_err());
        KEPT.lock().unwrap().push(DeviceBuffer::full(9, 1)?);
        leave()
    });
}

#[test]
#[cfg(unix)]
fn a_forked_child_gets_errors_and_drops_quietly() {
    isolated("contexts::a_forked_child_gets_errors_and_drops_quietly", &[], || {
        let (context, pushed) = own_context()?;
        let (kernels, stream, mut buffer) = (Kernels::new()?, Stream::new()?, DeviceBuffer::from_slice(&[1])?);
        let graph = Graph::capture(|| kernels.bump(&mut buffer, 1))?;
        let child = unsafe { libc::fork() };
        if child == 0 {
            let uses =
                [buffer.to_vec().map(drop), graph.launch().map(drop), Device::auto().map(drop), stream.synchronize()];
            let refused = uses.iter().all(|used| used.as_ref().is_err_and(|error| error.to_string().contains("fork")));
            #[cfg(feature = "emu")]
            cuda_emu::testing::reset();
            drop((graph, buffer, stream, kernels, pushed, context));
            #[cfg(feature = "emu")]
            let refused = refused && cuda_emu::testing::total_calls() == 0;
            unsafe { libc::_exit(i32::from(!refused)) };
        }
        let mut status = -1;
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
        graph.launch()?;
        assert_eq!(buffer.to_vec()?, [2]);
        Ok(())
    });
}
