//! Accepts connections on rank 0 and reads their handshakes. Nothing here blocks, so a silent one delays no other.

use super::world::MAX_JOB_BYTES;
use std::collections::VecDeque;
use std::io::ErrorKind::{ConnectionAborted, ConnectionReset, Interrupted, WouldBlock};
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

/// Followed by the rank and the size.
const HELLO: [u8; 8] = *b"gpuarr1?";
/// Followed by the rank, the size, and the length and the name of the job.
const HELLO_FROM_JOB: [u8; 8] = *b"gpuarr2?";
pub(super) const WELCOME: &[u8; 8] = b"gpuarr1+";
pub(super) const REFUSED: &[u8; 8] = b"gpuarr1-";

/// Past this many, the connection that has been silent the longest is closed.
const MAX_UNKNOWN: usize = 256;

/// What a rank says first.
pub(super) struct Handshake {
    pub(super) rank: usize,
    pub(super) size: usize,
    pub(super) job: Vec<u8>,
}

/// The connection is closed, or not a rank's.
struct BadHandshake;

impl Handshake {
    pub(super) fn encode(&self) -> Vec<u8> {
        let [rank, size, length] = [self.rank, self.size, self.job.len()].map(|number| (number as u64).to_le_bytes());
        match self.job.is_empty() {
            true => [HELLO, rank, size].concat(),
            false => [&HELLO_FROM_JOB, &rank, &size, &length, &self.job[..]].concat(),
        }
    }

    /// `None` while it is incomplete.
    fn decode(bytes: &[u8]) -> Result<Option<Self>, BadHandshake> {
        let number = |word: &[u8; 8]| u64::from_le_bytes(*word) as usize;
        let (rank, size, job) = match bytes.as_chunks().0 {
            [HELLO, rank, size, ..] => (rank, size, Some(&[][..])),
            [HELLO_FROM_JOB, rank, size, length, ..] if number(length) <= MAX_JOB_BYTES => {
                (rank, size, bytes[32..].get(..number(length)))
            }
            [HELLO_FROM_JOB, _, _, _, ..] => return Err(BadHandshake),
            [] | [HELLO | HELLO_FROM_JOB, ..] => return Ok(None),
            _ => return Err(BadHandshake),
        };
        Ok(job.map(|job| Self { rank: number(rank), size: number(size), job: job.into() }))
    }
}

/// A connection that never blocks.
pub(super) struct Peer(TcpStream);

impl Peer {
    /// A rank sends nothing after its handshake, so anything to read is the end.
    pub(super) fn is_waiting(&self) -> bool {
        self.0.peek(&mut [0]).is_err_and(|error| matches!(error.kind(), WouldBlock | Interrupted))
    }

    /// An answer fits the socket's buffer.
    pub(super) fn answer(mut self, answer: &[u8]) {
        _ = self.0.write_all(answer);
    }

    fn read_handshake(&mut self, received: &mut Vec<u8>) -> Result<Option<Handshake>, BadHandshake> {
        let mut piece = [0; 32 + MAX_JOB_BYTES];
        match self.0.read(&mut piece) {
            Ok(len @ 1..) => received.extend(&piece[..len]),
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => {}
            _ => return Err(BadHandshake),
        }
        Handshake::decode(received)
    }
}

pub(super) struct Acceptor {
    /// They do not block.
    listeners: Vec<TcpListener>,
    /// Each with what it has said so far, the oldest first.
    unknown: VecDeque<(Peer, Vec<u8>)>,
}

impl Acceptor {
    pub(super) fn new(listeners: Vec<TcpListener>) -> Self {
        Self { listeners, unknown: VecDeque::new() }
    }

    pub(super) fn places(&self) -> Vec<SocketAddr> {
        self.listeners.iter().filter_map(|listener| listener.local_addr().ok()).collect()
    }

    /// A rank whose handshake is complete, if there is one. Anything else that finds the port is ignored.
    pub(super) fn next(&mut self) -> io::Result<Option<(Handshake, Peer)>> {
        if let Some(rank) = self.poll_handshakes() {
            return Ok(Some(rank));
        }
        self.accept()?;
        Ok(self.poll_handshakes())
    }

    fn poll_handshakes(&mut self) -> Option<(Handshake, Peer)> {
        let mut index = 0;
        while let Some((peer, received)) = self.unknown.get_mut(index) {
            match peer.read_handshake(received) {
                Ok(None) => index += 1,
                Ok(Some(handshake)) => return self.unknown.remove(index).map(|(peer, _)| (handshake, peer)),
                Err(BadHandshake) => drop(self.unknown.remove(index)),
            }
        }
        None
    }

    /// Takes few enough that each is heard before it can be pushed out.
    fn accept(&mut self) -> io::Result<()> {
        for listener in &self.listeners {
            for _ in 0..MAX_UNKNOWN / 8 {
                let stream = match listener.accept() {
                    Ok((stream, _)) => stream,
                    Err(error) if error.kind() == WouldBlock => break,
                    Err(error) if matches!(error.kind(), ConnectionAborted | ConnectionReset | Interrupted) => continue,
                    Err(error) => return Err(error),
                };
                if self.unknown.len() == MAX_UNKNOWN {
                    self.unknown.pop_front();
                }
                if stream.set_nonblocking(true).is_ok() {
                    self.unknown.push_back((Peer(stream), Vec::new()));
                }
            }
        }
        Ok(())
    }
}
