//! The rows on cuda-safe, as a user would write them: nothing pushed, all checks on.

use super::{Batch, Data, GRAPH_KERNELS, LEN, Result, Row, SOURCE};
use cuda_safe::raw::{Memory, Routine};
use cuda_safe::{Context, DeviceBuffer, Graph, In, Kernel, Launch, Out, SourceModule, Stream};

/// The same kernel in the form that array libraries generate.
const ROUTINE: &str = r#"
struct Parameters { float *out; const float *left, *right; long long n; };
extern "C" __global__ void product(Parameters p) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < p.n) p.out[i] = p.left[i] * p.right[i];
}"#;

struct Product {
    kernel: Kernel,
    left: DeviceBuffer<f32>,
    right: DeviceBuffer<f32>,
}

impl Product {
    fn new(data: &Data) -> Result<Self> {
        let kernel = SourceModule::new(SOURCE)?.kernel("product")?;
        Ok(Self { kernel, left: DeviceBuffer::from_slice(&data.left)?, right: DeviceBuffer::from_slice(&data.right)? })
    }

    fn launch(&self, out: &mut DeviceBuffer<f32>) -> cuda_safe::Result<()> {
        // SAFETY: all three have LEN elements, and only `out` is written.
        unsafe { self.kernel.launch(&Launch::for_elements(LEN), (out, &self.left, &self.right, LEN as i32)) }
    }
}

pub(super) fn batches(row: Row, data: &Data) -> Result<Vec<(&'static str, Batch<'_>)>> {
    let (product, mut out) = (Product::new(data)?, DeviceBuffer::zeros(LEN)?);
    let batch: Batch<'_> = match row {
        Row::Launch => Box::new(move |calls| {
            (0..calls.max(1)).try_for_each(|_| product.launch(&mut out))?;
            data.check_product(&out.to_vec()?)
        }),
        Row::AllocateLaunchFree => Box::new(move |calls| {
            for _ in 0..calls.max(1) {
                out = DeviceBuffer::uninit(LEN)?;
                product.launch(&mut out)?;
            }
            data.check_product(&out.to_vec()?)
        }),
        Row::GraphKernel => {
            let graph = Graph::capture(|| (0..GRAPH_KERNELS).try_for_each(|_| product.launch(&mut out)))?;
            Box::new(move |calls| {
                (0..calls.max(1)).try_for_each(|_| graph.launch().map(drop))?;
                data.check_product(&out.to_vec()?)
            })
        }
        Row::InOut => Box::new(move |calls| {
            let mut out = vec![0.0f32; LEN];
            for _ in 0..calls.max(1) {
                let arguments = (Out(&mut out), In(&data.left), In(&data.right), LEN as i32);
                // SAFETY: all three have LEN elements, and only `out` is written.
                unsafe { product.kernel.launch(&Launch::for_elements(LEN), arguments) }?;
            }
            data.check_product(&out)
        }),
        Row::FourStreams => {
            return Ok(vec![("ours_buffers", four_streams(false)?), ("ours_slices", four_streams(true)?)]);
        }
        Row::FromSlice(bytes) => {
            let mut buffer = DeviceBuffer::zeros(bytes / 4)?;
            Box::new(move |calls| {
                (0..calls.max(1)).try_for_each(|_| buffer.copy_from_slice(&data.bulk[..bytes / 4]))?;
                if calls == 0 { data.check_bulk(&buffer.to_vec()?, 0) } else { Ok(buffer.context().synchronize()?) }
            })
        }
        Row::ToVec(bytes) => {
            let buffer = DeviceBuffer::from_slice(&data.bulk[..bytes / 4])?;
            Box::new(move |calls| (0..calls.max(1)).try_for_each(|_| data.check_bulk(&buffer.to_vec()?, calls)))
        }
    };
    let mut batches = vec![("ours", batch)];
    if row == Row::Launch {
        // With the context current already, as it is for the others, a call need not bind and unbind it.
        let (product, mut out) = (Product::new(data)?, DeviceBuffer::zeros(LEN)?);
        let pushed = move |calls: usize| {
            let _pushed = out.context().push()?;
            (0..calls.max(1)).try_for_each(|_| product.launch(&mut out))?;
            data.check_product(&out.to_vec()?)
        };
        batches.extend([("ours_pushed", Box::new(pushed) as Batch<'_>), ("ours_runtime", runtime(data)?)]);
    }
    if matches!(row, Row::AllocateLaunchFree | Row::GraphKernel) {
        batches.extend([("ours_routine", routine(row, data, false)?), ("ours_dependent", routine(row, data, true)?)]);
    }
    Ok(batches)
}

/// `launch!`, on a stream like the plain driver call's, with the kernel looked up by name at each call.
fn runtime(data: &Data) -> Result<Batch<'_>> {
    use cuda_runtime::{hand_over, launch};
    let (module, product, stream) = (SourceModule::new(SOURCE)?, Product::new(data)?, Stream::new()?);
    let buffer = DeviceBuffer::<f32>::zeros(LEN)?;
    // SAFETY: all three have LEN elements, and only `out` is written.
    Ok(Box::new(move |calls| unsafe {
        let raw = stream.as_raw();
        let (out, left, right) =
            (hand_over(&buffer, raw)?, hand_over(&product.left, raw)?, hand_over(&product.right, raw)?);
        for _ in 0..calls.max(1) {
            launch!(module, product<<<LEN.div_ceil(256), 256, 0, raw>>>(out, left, right, LEN))?;
        }
        data.check_product(&stream.with(|| buffer.to_vec())?)
    }))
}

/// Four slow one-block kernels on four streams: each on a buffer of its own, or on a quarter of one.
fn four_streams<'a>(shares_buffer: bool) -> Result<Batch<'a>> {
    const SLOW: &str = "__global__ void slow(unsigned *x) {
        for (long long start = clock64(); clock64() - start < 400000;) {}
        x[threadIdx.x]++;
    }";
    let (kernel, streams) =
        (SourceModule::new(SLOW)?.kernel("slow")?, [Stream::new()?, Stream::new()?, Stream::new()?, Stream::new()?]);
    let (count, len) = if shares_buffer { (1, 4) } else { (4, 1) };
    let mut buffers = (0..count).map(|_| DeviceBuffer::<u32>::zeros(len)).collect::<cuda_safe::Result<Vec<_>>>()?;
    let mut rounds = 0;
    Ok(Box::new(move |calls| {
        for (index, stream) in (0..calls.max(1)).flat_map(|_| streams.iter().enumerate()) {
            let part = buffers[index / len].slice_mut(index % len..=index % len)?;
            // SAFETY: one thread, one element.
            stream.with(|| unsafe { kernel.launch(&Launch::new(1, 1), part) })?;
        }
        rounds += calls.max(1) as u32;
        let counts = buffers.iter().map(DeviceBuffer::to_vec).collect::<cuda_safe::Result<Vec<_>>>()?;
        if counts.concat() == [rounds; 4] { Ok(()) } else { Err("a count is wrong".into()) }
    }))
}

/// Allocates, launches and frees through `raw`, as an array library does.
fn routine(row: Row, data: &Data, dependent: bool) -> Result<Batch<'_>> {
    let (context, product) = (Context::current()?, Product::new(data)?);
    let routine = Routine::compile(context.device(), ROUTINE, "product", &[])?;
    // SAFETY: the kernel waits before it touches memory.
    let launch = if dependent { unsafe { Launch::for_elements(LEN).dependent() } } else { Launch::for_elements(LEN) };
    let repeat = move |times: usize| {
        let (left, right) = (product.left.memory(), product.right.memory());
        let step = || -> cuda_safe::Result<Memory> {
            let out = Memory::allocate(&context, 4 * LEN)?;
            let parameters = [out.address(), left.address(), right.address(), LEN as u64];
            // SAFETY: these are the struct's four fields, all three arrays have LEN elements, and only `out` is written.
            unsafe { routine.launch(&context, &launch, bytemuck::bytes_of(&parameters), &[left, right], &[&out]) }?;
            Ok(out)
        };
        (1..times).try_for_each(|_| step().map(drop))?;
        step()
    };
    // SAFETY: there is no other handle to it.
    let check = |out: &Memory| data.check_product(&unsafe { out.download(0, LEN) }?);
    if row != Row::GraphKernel {
        return Ok(Box::new(move |calls| check(&repeat(calls)?)));
    }
    let graph = Graph::capture(|| repeat(GRAPH_KERNELS))?;
    Ok(Box::new(move |calls| {
        (1..calls).try_for_each(|_| graph.launch().map(drop))?;
        check(graph.launch()?)
    }))
}
