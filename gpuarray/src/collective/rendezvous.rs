//! Rank 0 hands the communicator's id to the others, which NCCL leaves to its caller. No array goes this way.
//!
//! Each sends [`HELLO`], its rank and the size. Once all have, each gets [`WELCOME`] and the id. If that cannot be, each
//! gets [`REFUSED`] and the reason.

use super::{CommunicatorId, World};
use crate::{Error, Result};
use std::collections::BTreeSet;
use std::io::ErrorKind::{
    ConnectionAborted, ConnectionRefused, Interrupted, InvalidInput, NotFound, TimedOut, WouldBlock,
};
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

const HELLO: &[u8; 8] = b"gpuarr1?";
const WELCOME: &[u8; 8] = b"gpuarr1+";
const REFUSED: &[u8; 8] = b"gpuarr1-";
const MAX_ANSWER: u64 = 1 << 16;

const RETRY: Duration = Duration::from_millis(10);
/// How long a connection may take to open, or to say that it is a rank.
const PATIENCE: Duration = Duration::from_secs(2);

struct Deadline {
    start: Instant,
    timeout: Duration,
}

impl Deadline {
    fn left(&self) -> Option<Duration> {
        self.timeout.checked_sub(self.start.elapsed()).filter(|left| !left.is_zero())
    }
}

pub(super) fn meet(world: &World, timeout: Duration, new_id: fn() -> Result<CommunicatorId>) -> Result<CommunicatorId> {
    let (deadline, rank, size, address) =
        (Deadline { start: Instant::now(), timeout }, world.rank(), world.size(), world.address());
    let met = if rank == 0 { host(world, &deadline, new_id) } else { visit(world, &deadline) };
    met.map_err(|cause| Error::library(format!("joining as rank {rank} of {size} at {address}: {cause}")))
}

fn host(world: &World, deadline: &Deadline, new_id: fn() -> Result<CommunicatorId>) -> Result<CommunicatorId, String> {
    let listener = listen(world.address())
        .map_err(|error| format!("cannot listen ({error}); check MASTER_ADDR and MASTER_PORT"))?;
    let mut guests = Vec::new();
    let all_came = admit(&listener, world.size(), deadline, &mut guests);
    // Before any rank can come back for another communicator.
    drop(listener);
    let id = all_came.and_then(|()| new_id().map_err(|error| error.to_string()));
    let answer = match &id {
        Ok(id) => [&WELCOME[..], &id.to_bytes()].concat(),
        Err(cause) => [&REFUSED[..], cause.as_bytes()].concat(),
    };
    // A guest that has left is missed when NCCL waits for it.
    guests.into_iter().for_each(|mut guest| _ = guest.write_all(&answer));
    id
}

fn listen(address: &str) -> io::Result<TcpListener> {
    let resolved: Vec<SocketAddr> = address.to_socket_addrs()?.collect();
    // A machine's own name often resolves to its loopback, and to something else for the others.
    let is_name = address.parse::<SocketAddr>().is_err() && !address.starts_with("localhost:");
    let widen = |at: &SocketAddr| match at.ip() {
        IpAddr::V4(_) if is_name => SocketAddr::from((Ipv4Addr::UNSPECIFIED, at.port())),
        IpAddr::V6(_) if is_name => SocketAddr::from((Ipv6Addr::UNSPECIFIED, at.port())),
        _ => *at,
    };
    let listener = TcpListener::bind(&resolved.iter().map(widen).collect::<Vec<_>>()[..])?;
    listener.set_nonblocking(true).map(|()| listener)
}

fn admit(listener: &TcpListener, size: usize, deadline: &Deadline, guests: &mut Vec<TcpStream>) -> Result<(), String> {
    let mut came = BTreeSet::from([0]);
    while came.len() < size {
        let Some(left) = deadline.left() else {
            let missing: Vec<usize> = (0..size).filter(|rank| !came.contains(rank)).take(8).collect();
            let (timeout, count) = (deadline.timeout, size - came.len());
            return Err(format!("timed out after {timeout:?}: {count} never came, starting with ranks {missing:?}"));
        };
        let mut guest = match listener.accept() {
            Ok((guest, _)) => guest,
            Err(error) if matches!(error.kind(), WouldBlock | ConnectionAborted | Interrupted) => {
                std::thread::sleep(RETRY.min(left));
                continue;
            }
            Err(error) => return Err(format!("cannot accept more than {} ranks: {error}", came.len())),
        };
        // Anything else that finds the port is ignored.
        let Ok(Some([rank, its_size])) = read_hello(&mut guest, PATIENCE.min(left)) else { continue };
        guests.push(guest);
        if its_size != size || rank >= size {
            return Err(format!("rank {rank} counts {its_size} ranks, and rank 0 counts {size}"));
        }
        if !came.insert(rank) {
            return Err(format!("two processes are rank {rank}; two jobs need two values of MASTER_PORT"));
        }
    }
    Ok(())
}

fn read_hello(guest: &mut TcpStream, patience: Duration) -> io::Result<Option<[usize; 2]>> {
    let mut words = [[0; 8]; 3];
    guest.set_nonblocking(false)?;
    guest.set_read_timeout(Some(patience))?;
    guest.read_exact(words.as_flattened_mut())?;
    Ok((words[0] == *HELLO).then(|| [words[1], words[2]].map(|word| u64::from_le_bytes(word) as usize)))
}

fn visit(world: &World, deadline: &Deadline) -> Result<CommunicatorId, String> {
    let timed_out = |what: &str| format!("timed out after {:?}: {what}", deadline.timeout);
    let mut host = loop {
        match connect(world.address(), deadline) {
            Ok(host) => break host,
            Err(error) if error.kind() == InvalidInput => return Err(error.to_string()),
            Err(error) if deadline.left().is_none() => return Err(timed_out(&format!("rank 0 never came ({error})"))),
            Err(_) => std::thread::sleep(RETRY),
        }
    };
    let hello = [*HELLO, (world.rank() as u64).to_le_bytes(), (world.size() as u64).to_le_bytes()];
    let mut answer = Vec::new();
    let heard = host.write_all(hello.as_flattened()).and_then(|()| {
        host.set_read_timeout(deadline.left().or(Some(RETRY)))?;
        host.take(MAX_ANSWER).read_to_end(&mut answer)
    });
    match (answer.split_first_chunk(), heard) {
        (Some((WELCOME, id)), _) => id.try_into().map(CommunicatorId::from_bytes).map_err(|_| "rank 0 left".into()),
        (Some((REFUSED, cause)), _) => Err(format!("rank 0 says: {}", String::from_utf8_lossy(cause))),
        (_, Err(error)) if matches!(error.kind(), WouldBlock | TimedOut) => Err(timed_out("not all ranks came")),
        _ => Err("rank 0 left, or another program has its port".into()),
    }
}

fn connect(address: &str, deadline: &Deadline) -> io::Result<TcpStream> {
    let mut outcome = Err(NotFound.into());
    for at in address.to_socket_addrs()? {
        outcome = TcpStream::connect_timeout(&at, deadline.left().unwrap_or(RETRY).min(PATIENCE));
        match &outcome {
            // While nothing listens on a local port, the system can pick that very port for our end.
            Ok(stream) if stream.local_addr()? == at => outcome = Err(ConnectionRefused.into()),
            Ok(_) => break,
            Err(_) => {}
        }
    }
    outcome
}
