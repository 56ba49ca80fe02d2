//! Gives each chunk of the data a stream, so that one chunk's copies overlap another's kernel.

use cuda_safe::{DeviceBuffer, Launch, PinnedBuffer, Result, SourceModule, Stream};

const CHUNKS: u32 = 4;
const N: u32 = 1 << 18;

pub(crate) fn main() -> Result<()> {
    let square = SourceModule::new(include_str!("kernel.cu"))?.kernel("square")?;
    let inputs = |c| c * N..(c + 1) * N;
    let mut chunks = Vec::new();
    for c in 0..CHUNKS {
        let host = PinnedBuffer::from_slice(&Vec::from_iter(inputs(c)))?;
        chunks.push((Stream::new()?, DeviceBuffer::uninit(host.len())?, host));
    }
    for (stream, device, host) in &mut chunks {
        let _pushed = stream.push()?;
        device.copy_from(&*host)?;
        // SAFETY: one thread an element.
        unsafe { square.launch(&Launch::new(N / 256, 256), (&mut *device,)) }?;
        host.copy_from(&*device)?;
    }
    for (c, (_, _, host)) in (0..).zip(&chunks) {
        let squares = host.read()?; // waits for this chunk alone
        assert!(inputs(c).map(|x| x.wrapping_pow(2)).eq(squares.iter().copied()));
        println!("chunk {c} ends in {}", squares[squares.len() - 1]);
    }
    Ok(())
}
