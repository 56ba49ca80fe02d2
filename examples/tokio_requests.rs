//! Serves concurrent requests under tokio. Each has its own stream, and awaits its result without blocking a thread.

use cuda_safe::{DeviceBuffer, Kernel, Launch, Result, SourceModule, Stream};

const SOURCE: &str = "
__global__ void collatz_steps(unsigned *numbers, size_t len) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= len) return;
    unsigned steps = 0;
    for (unsigned long long n = numbers[i]; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    numbers[i] = steps;
}";

async fn serve(kernel: Kernel, numbers: Vec<u32>) -> Result<Vec<u32>> {
    let work = async {
        let mut buffer = DeviceBuffer::from_slice(&numbers)?;
        // SAFETY: the kernel touches as many elements as it is told.
        unsafe { kernel.launch(&Launch::for_elements(numbers.len()), (&mut buffer, numbers.len())) }?;
        buffer.to_vec_async()?.await
    };
    Stream::new()?.run(work).await
}

fn steps(number: u32) -> u32 {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    std::iter::successors(Some(u64::from(number)), next).count() as u32 - 1
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let kernel = SourceModule::new(SOURCE)?.kernel("collatz_steps")?;
    let requests: Vec<Vec<u32>> = (0..32).map(|request| (1..=500).map(|i| 500 * request + i).collect()).collect();

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build()?;
    let tasks: Vec<_> = requests.iter().map(|numbers| runtime.spawn(serve(kernel.clone(), numbers.clone()))).collect();
    for (task, numbers) in tasks.into_iter().zip(&requests) {
        assert!(runtime.block_on(task)??.into_iter().eq(numbers.iter().copied().map(steps)));
    }
    println!("served {} requests", requests.len());
    Ok(())
}
