//! The ways to join, and how they fail.

use super::LONG;
use super::launching::free_address;
use crate::refused;
use gpuarray::cuda_safe::{Device, Stream};
use gpuarray::{Communicator, CommunicatorId, GpuArray, Reduce, Result, World};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

const SHORT: Duration = Duration::from_millis(200);

pub(super) fn absent_rank(_: &World) -> Result<()> {
    let (id, start) = (CommunicatorId::new()?, Instant::now());
    assert_eq!(CommunicatorId::from_bytes(id.to_bytes()), id);
    let outcome = Communicator::join(id, 0, 2, Duration::from_secs(2));
    println!("after {:?}: {outcome:?}", start.elapsed());
    refused(outcome, &["rank 0 of 2", "timed out after 2s"]);
    Ok(())
}

/// Connects a thread for each rank, size and timeout.
fn meet(address: &str, ranks: &[(usize, usize, Duration)]) -> Vec<Result<Communicator>> {
    std::thread::scope(|threads| {
        let connect = |&(rank, size, timeout)| {
            threads.spawn(move || Communicator::connect(&World::new(rank, size, address)?, timeout))
        };
        ranks.iter().map(connect).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub(super) fn bad_meetings(world: &World) -> Result<()> {
    let all_refused = |ranks: &[_], words: &[&str]| {
        meet(&free_address().to_string(), ranks).into_iter().for_each(|outcome| _ = refused(outcome, words));
    };
    all_refused(&[(1, 2, SHORT)], &["rank 1 of 2", "timed out", "rank 0 never came"]);
    all_refused(&[(0, 4, Duration::from_secs(2)), (2, 4, LONG)], &["timed out", "2 never came", "[1, 3]"]);
    all_refused(&[(0, 2, LONG), (1, 3, LONG)], &["rank 1 counts 3 ranks, and rank 0 counts 2"]);
    all_refused(&[(0, 3, LONG), (1, 3, LONG), (1, 3, LONG)], &["two processes are rank 1"]);

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut outcomes = meet(&taken.local_addr().unwrap().to_string(), &[(0, 2, LONG), (1, 2, SHORT)]);
    refused(outcomes.remove(0), &["cannot listen", "MASTER_PORT"]);
    refused(outcomes.remove(0), &["timed out"]);
    refused(meet("no port", &[(1, 2, LONG)]).remove(0), &["at no port", "invalid"]);

    // A stranger at the port does no harm.
    let address = free_address().to_string();
    std::thread::scope(|threads| {
        let host = threads.spawn(|| meet(&address, &[(0, 2, LONG)]).remove(0));
        let mut stranger = std::iter::repeat_with(|| TcpStream::connect(&address)).find_map(Result::ok).unwrap();
        stranger.write_all(&[b'x'; 40]).unwrap();
        meet(&address, &[(1, 2, LONG)]).remove(0).and(host.join().unwrap())
    })?;

    let id = CommunicatorId::new()?;
    refused(Communicator::join(id, 2, 2, LONG), &["no rank 2 among 2"]);
    refused(world.device()?.create_context()?.with(|| Communicator::join(id, 0, 2, LONG)), &["primary context"]);
    Ok(())
}

pub(super) fn crowded_meetings(_: &World) -> Result<()> {
    let address = free_address().to_string();
    let join =
        |rank, job: &str, timeout| Communicator::connect(&World::new(rank, 3, &address)?.with_job(job)?, timeout);
    std::thread::scope(|threads| {
        let host = threads.spawn(|| join(0, "ours", LONG));
        let connect = || std::iter::repeat_with(|| TcpStream::connect(&address)).find_map(Result::ok).unwrap();
        // At 2 s each, these would outlast the timeout.
        let mut idle: Vec<TcpStream> = std::iter::repeat_with(connect).take(20).collect();
        idle[0].write_all(b"gpuarr1?half").unwrap();
        for job in ["theirs", ""] {
            refused(join(1, job, LONG), &["another job", "GPUARRAY_JOB"]);
        }
        // A rank that gave up is neither a second rank 1, nor counted as there.
        refused(join(1, "ours", SHORT), &["not all ranks came"]);
        refused(join(1, "ours", SHORT), &["not all ranks came"]);
        let last = threads.spawn(|| join(2, "ours", LONG));
        std::thread::sleep(SHORT);
        join(1, "ours", LONG).and(last.join().unwrap()).and(host.join().unwrap()).map(drop)
    })?;

    // A peer that sends a byte now and then cannot stretch the timeout.
    let slow = TcpListener::bind("127.0.0.1:0").unwrap();
    let world = World::new(1, 2, slow.local_addr().unwrap().to_string())?;
    std::thread::spawn(move || {
        let mut rank = slow.accept().unwrap().0;
        while rank.write_all(b"g").is_ok() {
            std::thread::sleep(SHORT / 4);
        }
    });
    refused(Communicator::connect(&world, SHORT), &["timed out"]);
    Ok(())
}

pub(super) fn threads(world: &World) -> Result<()> {
    refused(Communicator::for_devices(&[], LONG), &["no rank 0 among 0"]);
    let all = Communicator::for_devices(&vec![world.device()?; 3], LONG)?;
    std::thread::scope(|threads| {
        // Unlike real ranks these share a device. So each needs its own stream, and none may load a kernel, which can
        // wait for the whole device.
        let sum = |mut ranks: Communicator| {
            let mut work = move || ranks.all_reduce(GpuArray::from_slice(&[1 << ranks.rank()])?, Reduce::Sum)?.to_vec();
            threads.spawn(move || Stream::new()?.with(&mut work))
        };
        for thread in all.into_iter().map(sum).collect::<Vec<_>>() {
            assert_eq!(thread.join().unwrap()?, [0b111]);
        }
        Ok(())
    })
}

#[test]
fn the_emulator_is_refused_more_than_one_rank() -> Result<()> {
    let world = World::new(1, 2, free_address().to_string())?;
    refused(Device::cpu()?.primary_context()?.with(|| Communicator::connect(&world, LONG)), &["needs GPUs"]);
    Ok(())
}
