//! Rank 0 hands the communicator's id to the others, which NCCL leaves to its caller. No array goes this way.
//!
//! Each sends a [`Handshake`]. Once all have, each gets [`WELCOME`] and the id. If that cannot be, each gets [`REFUSED`]
//! and the reason.

use super::acceptor::{Acceptor, Handshake, Peer, REFUSED, WELCOME};
use super::{CommunicatorId, World};
use crate::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind::{AddrInUse, ConnectionRefused, Interrupted, InvalidInput, NotFound, TimedOut, WouldBlock};
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

const MAX_ANSWER: usize = 1 << 16;

const RETRY: Duration = Duration::from_millis(10);
/// How long a connection may take to open.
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
    let listeners =
        listen(world).map_err(|error| format!("cannot listen ({error}); check MASTER_ADDR and MASTER_PORT"))?;
    let mut peers = BTreeMap::new();
    // It stops listening before any rank can come back for another communicator.
    let all_came = admit(Acceptor::new(listeners), world, deadline, &mut peers);
    let id = all_came.and_then(|()| new_id().map_err(|error| error.to_string()));
    let answer = match &id {
        Ok(id) => [&WELCOME[..], &id.to_bytes()].concat(),
        Err(cause) => [&REFUSED[..], cause.as_bytes()].concat(),
    };
    // A peer that has left is missed when NCCL waits for it.
    peers.into_values().for_each(|peer| peer.answer(&answer));
    id
}

/// At each of its [`places`] that this machine has.
fn listen(world: &World) -> io::Result<Vec<TcpListener>> {
    let resolved = world.address().to_socket_addrs()?.collect();
    let (mut listeners, mut failure) = (Vec::new(), NotFound.into());
    for at in places(world.address(), resolved, world.is_spread) {
        match TcpListener::bind(at) {
            Ok(listener) => listeners.push(listener.set_nonblocking(true).map(|()| listener)?),
            // Ranks that try this address first would meet the other program.
            Err(error) if error.kind() == AddrInUse => return Err(error),
            Err(error) => failure = error,
        }
    }
    if listeners.is_empty() { Err(failure) } else { Ok(listeners) }
}

/// Where to listen: at what `address` has `resolved` to, unless ranks on other machines could not come there.
fn places(address: &str, resolved: BTreeSet<SocketAddr>, is_spread: bool) -> BTreeSet<SocketAddr> {
    // A machine's own name often resolves to its loopback, and to something unknown for the others.
    let is_name = address.parse::<SocketAddr>().is_err() && !address.starts_with("localhost:");
    match resolved.first() {
        Some(first) if is_spread && is_name && resolved.iter().all(|at| at.ip().is_loopback()) => {
            let all = if first.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
            BTreeSet::from([SocketAddr::new(all, first.port())])
        }
        _ => resolved,
    }
}

fn admit(
    mut acceptor: Acceptor,
    world: &World,
    deadline: &Deadline,
    peers: &mut BTreeMap<usize, Peer>,
) -> Result<(), String> {
    let (size, mut other_job_hint) = (world.size(), "");
    while peers.len() + 1 < size {
        let Some(left) = deadline.left() else {
            let missing: Vec<usize> = (1..size).filter(|rank| !peers.contains_key(rank)).take(8).collect();
            let (timeout, count, places) = (deadline.timeout, size - 1 - peers.len(), acceptor.places());
            return Err(format!(
                "timed out after {timeout:?}: {count} never came, starting with ranks {missing:?}; if they cannot reach \
                 {places:?}, give rank 0 an IP address that they can{other_job_hint}"
            ));
        };
        let next =
            acceptor.next().map_err(|error| format!("cannot accept more than {} ranks: {error}", peers.len()))?;
        let Some((Handshake { rank, size: its_size, job }, peer)) = next else {
            std::thread::sleep(RETRY.min(left));
            continue;
        };
        if job != world.job.as_bytes() {
            let cause = "this port belongs to another job; give each job its own MASTER_PORT, or if this is one job, \
                         give all its ranks one GPUARRAY_JOB";
            peer.answer(&[REFUSED, cause.as_bytes()].concat());
            other_job_hint = ". Ranks of another job were turned away; if they are of this one, set GPUARRAY_JOB";
            continue;
        }
        // A rank that gave up may try again.
        let cause = if its_size != size || rank >= size {
            format!("rank {rank} counts {its_size} ranks, and rank 0 counts {size}")
        } else if rank == 0 || peers.get(&rank).is_some_and(Peer::is_waiting) {
            format!("two processes are rank {rank}; two jobs need two values of MASTER_PORT")
        } else {
            peers.insert(rank, peer);
            if peers.len() + 1 == size {
                peers.retain(|_, peer| peer.is_waiting());
            }
            continue;
        };
        peer.answer(&[REFUSED, cause.as_bytes()].concat());
        return Err(cause);
    }
    Ok(())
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
    let handshake = Handshake { rank: world.rank(), size: world.size(), job: world.job.clone().into() };
    let mut answer = Vec::new();
    let heard = host.write_all(&handshake.encode()).and_then(|()| read_answer(&mut host, deadline, &mut answer));
    match (answer.split_first_chunk(), heard) {
        (Some((WELCOME, id)), _) => id.try_into().map(CommunicatorId::from_bytes).map_err(|_| "rank 0 left".into()),
        (Some((REFUSED, cause)), _) => Err(format!("rank 0 says: {}", String::from_utf8_lossy(cause))),
        (_, Err(error)) if matches!(error.kind(), WouldBlock | TimedOut) => Err(timed_out("not all ranks came")),
        _ => Err("rank 0 left, or another program has its port".into()),
    }
}

/// Reads to the end, within the deadline however slowly the bytes come.
fn read_answer(host: &mut TcpStream, deadline: &Deadline, answer: &mut Vec<u8>) -> io::Result<()> {
    let mut piece = [0; 1024];
    while answer.len() < MAX_ANSWER {
        host.set_read_timeout(Some(deadline.left().ok_or(TimedOut)?))?;
        match host.read(&mut piece) {
            Ok(0) => break,
            Ok(len) => answer.extend(&piece[..len]),
            Err(error) if error.kind() == Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_interfaces_are_the_last_resort() {
        let chosen = |address, resolved: &str, is_spread| {
            let resolved = resolved.split(' ').map(|at| at.parse().unwrap()).collect();
            places(address, resolved, is_spread).iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
        };
        for resolved in ["192.0.2.1:7", "127.0.1.1:7 192.0.2.1:7"] {
            assert_eq!(chosen("node:7", resolved, true), resolved);
        }
        assert_eq!(chosen("node:7", "127.0.1.1:7", false), "127.0.1.1:7");
        assert_eq!(chosen("localhost:7", "127.0.0.1:7 [::1]:7", true), "127.0.0.1:7 [::1]:7");
        assert_eq!(chosen("127.0.0.1:7", "127.0.0.1:7", true), "127.0.0.1:7");
        assert_eq!(chosen("node:7", "127.0.1.1:7 [::1]:7", true), "0.0.0.0:7");
    }

    /// To Rust this spelling is a name, and the system resolves it with no look-up.
    #[test]
    #[cfg(target_os = "linux")]
    fn a_name_for_the_loopback_is_heard_only_there() {
        let listeners = listen(&World::new(0, 2, "127.1:0").unwrap()).unwrap();
        let heard: Vec<IpAddr> = listeners.iter().map(|listener| listener.local_addr().unwrap().ip()).collect();
        assert_eq!(heard, [Ipv4Addr::LOCALHOST]);
    }
}
