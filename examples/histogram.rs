//! A histogram of bytes in Rust. Each block counts in shared memory, then adds its counts to the result.

use cuda_safe::{In, Launch, Out, kernel, thread};

const BINS: usize = 256;

#[kernel]
fn count_bytes(counts: &mut [u32], bytes: &[u8]) {
    let mut own = thread::shared::<u32, BINS>();
    let (first_bin, threads) = (thread::index_in_block(), thread::block_size());
    for bin in (first_bin..BINS).step_by(threads) {
        own[bin] = 0;
    }
    thread::sync_block();
    for i in (thread::index()..bytes.len()).step_by(thread::count()) {
        thread::atomic_add(&mut own[bytes[i] as usize], 1);
    }
    thread::sync_block();
    for bin in (first_bin..BINS).step_by(threads) {
        thread::atomic_add(&mut counts[bin], own[bin]);
    }
}

fn main() -> cuda_safe::Result<()> {
    let text = include_bytes!("histogram.rs").repeat(200);
    let (mut counts, mut expected) = ([0; BINS], [0; BINS]);
    count_bytes.launch(&Launch::new(32, 128), (Out(&mut counts), In(&text)))?;

    text.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    assert_eq!(counts, expected);
    println!("{} bytes, of which {} are the letter e", text.len(), counts[usize::from(b'e')]);
    Ok(())
}
