//! Which rank this process is, from the variables that launchers set.

use crate::{Error, Result};
use cuda_safe::Device;
use std::ffi::c_int;
use std::str::FromStr;

const DEFAULT_PORT: u16 = 29_500;

/// The names of a launcher's variables.
struct Launcher {
    rank: &'static str,
    size: &'static str,
    local_rank: &'static str,
    local_size: Option<&'static str>,
}

/// Innermost first: Slurm may start either of the others.
const LAUNCHERS: [Launcher; 3] = [
    Launcher { rank: "RANK", size: "WORLD_SIZE", local_rank: "LOCAL_RANK", local_size: Some("LOCAL_WORLD_SIZE") },
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: "OMPI_COMM_WORLD_SIZE",
        local_rank: "OMPI_COMM_WORLD_LOCAL_RANK",
        local_size: Some("OMPI_COMM_WORLD_LOCAL_SIZE"),
    },
    // A batch script has SLURM_PROCID and SLURM_NTASKS too, though it runs once. Only `srun` makes a step.
    Launcher { rank: "SLURM_PROCID", size: "SLURM_STEP_NUM_TASKS", local_rank: "SLURM_LOCALID", local_size: None },
];

/// This process's place among those that were started together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct World {
    rank: usize,
    size: usize,
    local_rank: usize,
    address: String,
    /// Whether the launcher says that the ranks are on several machines.
    pub(super) is_spread: bool,
}

impl World {
    /// Reads the variables of torchrun, Open MPI or Slurm. With none of them, this process is alone.
    ///
    /// | launcher | rank | size | local rank |
    /// | --- | --- | --- | --- |
    /// | torchrun, or a shell | `RANK` | `WORLD_SIZE` | `LOCAL_RANK` |
    /// | Open MPI | `OMPI_COMM_WORLD_RANK` | `OMPI_COMM_WORLD_SIZE` | `OMPI_COMM_WORLD_LOCAL_RANK` |
    /// | Slurm's `srun` | `SLURM_PROCID` | `SLURM_STEP_NUM_TASKS` | `SLURM_LOCALID` |
    ///
    /// The host of rank 0 is `MASTER_ADDR`, else the first node of the Slurm step, else this machine. Its port is
    /// `MASTER_PORT`, or the next one under torchrun, which holds that itself. The default is 29500, plus the last
    /// three digits of a Slurm job's number.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    /// Rank `rank` of `size`, whose rank 0 listens at `address`, such as `"node1:29500"`. The local rank is `rank`.
    pub fn new(rank: usize, size: usize, address: impl Into<String>) -> Result<Self> {
        check_rank(rank, size).map(|()| Self {
            rank,
            size,
            local_rank: rank,
            address: address.into(),
            is_spread: false,
        })
    }

    fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let text = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let number = |name: &str| parse::<usize>(name, text(name));
        let half_set = |set, unset| Error::argument(format!("{set} is set, but {unset} is not"));
        let Some(launcher) = LAUNCHERS.iter().find(|launcher| text(launcher.size).is_some()) else {
            return match text("RANK") {
                Some(_) => Err(half_set("RANK", "WORLD_SIZE")),
                None => Self::new(0, 1, format!("127.0.0.1:{DEFAULT_PORT}")),
            };
        };
        let (rank, size) =
            number(launcher.rank)?.zip(number(launcher.size)?).ok_or_else(|| half_set(launcher.size, launcher.rank))?;
        check_rank(rank, size)?;

        // Only where Slurm itself started the ranks is rank 0 on the step's first node.
        let step_nodes =
            text("SLURM_STEP_NODELIST").filter(|nodes| launcher.local_size.is_none() && nodes.contains([',', '[']));
        let local_size = launcher.local_size.map_or(Ok(None), number)?;
        let is_spread = step_nodes.is_some() || local_size.is_some_and(|local| local < size);
        let host = match text("MASTER_ADDR").or(step_nodes.as_deref().map(first_node)) {
            Some(host) if host.contains(':') && !host.starts_with('[') => format!("[{host}]"),
            Some(host) => host,
            None if is_spread => {
                return Err(Error::argument("the ranks are on several machines: set MASTER_ADDR to that of rank 0"));
            }
            None => "127.0.0.1".into(),
        };
        let port = match parse::<u16>("MASTER_PORT", text("MASTER_PORT"))? {
            Some(port) if text("TORCHELASTIC_RUN_ID").is_some() => port.checked_add(1).unwrap_or(DEFAULT_PORT),
            Some(port) => port,
            None => DEFAULT_PORT + (number("SLURM_JOB_ID")?.unwrap_or(0) % 1000) as u16,
        };
        Ok(Self {
            rank,
            size,
            local_rank: number(launcher.local_rank)?.unwrap_or(rank),
            address: format!("{host}:{port}"),
            is_spread,
        })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of processes.
    #[doc(alias = "world_size")]
    pub fn size(&self) -> usize {
        self.size
    }

    /// This process's number among those on its machine.
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    /// Where rank 0 listens for the others, as `host:port`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The device for this rank: the local ranks take the visible GPUs in turn. Alone, it is [`Device::auto`].
    pub fn device(&self) -> Result<Device> {
        match Device::auto()? {
            device if self.size == 1 || device.is_cpu() => Ok(device),
            _ => Device::gpu(self.local_rank % Device::count()?.max(1)),
        }
    }
}

pub(super) fn check_rank(rank: usize, size: usize) -> Result<()> {
    match c_int::try_from(size) {
        Ok(_) if rank < size => Ok(()),
        Ok(_) => Err(Error::argument(format!("there is no rank {rank} among {size}"))),
        Err(_) => Err(Error::argument(format!("{size} ranks are more than NCCL can count"))),
    }
}

fn parse<N: FromStr<Err: std::fmt::Display>>(name: &str, text: Option<String>) -> Result<Option<N>> {
    let parse =
        |text: String| text.trim().parse().map_err(|error| Error::argument(format!("{name} is {text:?}: {error}")));
    text.map(parse).transpose()
}

/// The first name in a list such as `gpu[07-09,12],spare`.
fn first_node(list: &str) -> String {
    let (mut name, mut rest) = (String::new(), list);
    while let Some((before, after)) = rest.split_once('[').filter(|(before, _)| !before.contains(',')) {
        let (ranges, after) = after.split_once(']').unwrap_or((after, ""));
        name.extend([before].into_iter().chain(ranges.split([',', '-']).next()));
        rest = after;
    }
    name.extend(rest.split(',').next());
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn world(variables: &str) -> Result<World> {
        let pairs = || variables.split_whitespace().filter_map(|pair| pair.split_once('='));
        World::from_variables(|name| pairs().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    /// The rank, size, local rank and address, or the error.
    fn read(variables: &str) -> String {
        match world(variables) {
            Ok(World { rank, size, local_rank, address, .. }) => format!("{rank} {size} {local_rank} {address}"),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn each_launcher_is_understood() {
        assert_eq!(read(""), "0 1 0 127.0.0.1:29500");
        assert_eq!(read("RANK=1 WORLD_SIZE=2 MASTER_ADDR=::1 MASTER_PORT=7000"), "1 2 1 [::1]:7000");
        let torchrun = "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 MASTER_ADDR=a MASTER_PORT=7000 TORCHELASTIC_RUN_ID=x";
        assert_eq!(read(torchrun), "5 8 1 a:7001");
        let mpi =
            "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=3 OMPI_COMM_WORLD_LOCAL_SIZE=4";
        assert_eq!(read(mpi), "3 4 3 127.0.0.1:29500");
        let srun = "SLURM_PROCID=9 SLURM_STEP_NUM_TASKS=12 SLURM_LOCALID=2 SLURM_JOB_ID=41042";
        assert_eq!(read(&format!("{srun} SLURM_STEP_NODELIST=gpu[07-09,12],spare")), "9 12 2 gpu07:29542");
        assert_eq!(read(&format!("{srun} SLURM_STEP_NODELIST=gpu07")), "9 12 2 127.0.0.1:29542");
        assert_eq!(read(&format!("{srun} {torchrun}")), "5 8 1 a:7001");
        assert_eq!(read("SLURM_PROCID=0 SLURM_NTASKS=12"), "0 1 0 127.0.0.1:29500");
        assert_eq!(["a,b[1-2]", "r[1-2]n[3,5]-ib,c"].map(first_node), ["a", "r1n3-ib"]);
    }

    #[test]
    fn only_a_launcher_says_that_there_are_several_machines() {
        let is_spread = |variables: &str| world(variables).unwrap().is_spread;
        assert!(!is_spread("RANK=0 WORLD_SIZE=4 MASTER_ADDR=a"));
        assert!(!is_spread("RANK=0 WORLD_SIZE=4 MASTER_ADDR=a LOCAL_WORLD_SIZE=4"));
        assert!(is_spread("RANK=0 WORLD_SIZE=4 MASTER_ADDR=a LOCAL_WORLD_SIZE=2"));
        assert!(!is_spread("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_STEP_NODELIST=a1"));
        assert!(is_spread("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_STEP_NODELIST=a[1-2]"));
    }

    #[test]
    fn bad_variables_are_named() {
        assert_eq!(read("RANK=1"), "RANK is set, but WORLD_SIZE is not");
        assert_eq!(read("WORLD_SIZE=2"), "WORLD_SIZE is set, but RANK is not");
        assert_eq!(read("RANK=2 WORLD_SIZE=2"), "there is no rank 2 among 2");
        assert!(read("RANK=-1 WORLD_SIZE=2").starts_with("RANK is \"-1\""));
        assert!(read("RANK=0 WORLD_SIZE=2 MASTER_PORT=70000").starts_with("MASTER_PORT is \"70000\""));
        assert!(read("RANK=0 WORLD_SIZE=4 LOCAL_WORLD_SIZE=2").contains("set MASTER_ADDR"));
    }
}
