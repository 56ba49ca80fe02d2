//! Which rank this process is, from the variables that launchers set.

use crate::{Error, Result};
use cuda_safe::Device;
use std::ffi::c_int;
use std::str::FromStr;

const DEFAULT_PORT: u16 = 29_500;

/// Names the job where a launcher does not, or wrongly.
const JOB_VARIABLE: &str = "GPUARRAY_JOB";
pub(super) const MAX_JOB_BYTES: usize = 1024;

/// The names of a launcher's variables.
struct Launcher {
    rank: &'static str,
    size: &'static str,
    local_rank: &'static str,
    local_size: Option<&'static str>,
    /// Each tells this job from others.
    job: &'static [&'static str],
}

/// Innermost first: Slurm may start any of the others.
const LAUNCHERS: [Launcher; 5] = [
    Launcher {
        rank: "RANK",
        size: "WORLD_SIZE",
        local_rank: "LOCAL_RANK",
        local_size: Some("LOCAL_WORLD_SIZE"),
        job: &["TORCHELASTIC_RUN_ID"],
    },
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: "OMPI_COMM_WORLD_SIZE",
        local_rank: "OMPI_COMM_WORLD_LOCAL_RANK",
        local_size: Some("OMPI_COMM_WORLD_LOCAL_SIZE"),
        job: &["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"],
    },
    Launcher {
        rank: "MV2_COMM_WORLD_RANK",
        size: "MV2_COMM_WORLD_SIZE",
        local_rank: "MV2_COMM_WORLD_LOCAL_RANK",
        local_size: Some("MV2_COMM_WORLD_LOCAL_SIZE"),
        job: &[],
    },
    Launcher {
        rank: "PMI_RANK",
        size: "PMI_SIZE",
        local_rank: "MPI_LOCALRANKID",
        local_size: Some("MPI_LOCALNRANKS"),
        job: &["PMI_JOBID"],
    },
    SLURM,
];

/// A batch script has SLURM_PROCID and SLURM_NTASKS too, though it runs once. Only `srun` makes a step.
const SLURM: Launcher = Launcher {
    rank: "SLURM_PROCID",
    size: "SLURM_STEP_NUM_TASKS",
    local_rank: "SLURM_LOCALID",
    local_size: None,
    job: &[],
};

/// This process's place among those that were started together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct World {
    rank: usize,
    size: usize,
    local_rank: usize,
    address: String,
    /// Whether the launcher says that the ranks are on several machines.
    pub(super) is_spread: bool,
    /// Ranks meet only those with the same. It may be empty.
    pub(super) job: String,
}

impl World {
    /// Reads the variables of torchrun, an MPI launcher or Slurm. With none of them, this process is alone.
    ///
    /// | launcher | rank | size | local rank |
    /// | --- | --- | --- | --- |
    /// | torchrun, or a shell | `RANK` | `WORLD_SIZE` | `LOCAL_RANK` |
    /// | Open MPI | `OMPI_COMM_WORLD_RANK` | `OMPI_COMM_WORLD_SIZE` | `OMPI_COMM_WORLD_LOCAL_RANK` |
    /// | MVAPICH | `MV2_COMM_WORLD_RANK` | `MV2_COMM_WORLD_SIZE` | `MV2_COMM_WORLD_LOCAL_RANK` |
    /// | MPICH, Intel MPI | `PMI_RANK` | `PMI_SIZE` | `MPI_LOCALRANKID` |
    /// | Slurm's `srun` | `SLURM_PROCID` | `SLURM_STEP_NUM_TASKS` | `SLURM_LOCALID` |
    ///
    /// The host of rank 0 is `MASTER_ADDR`, else the first node of the Slurm step, else this machine. Its port is
    /// `MASTER_PORT`, or the next one under torchrun, which holds that itself. The default is 29500, plus the last
    /// three digits of a Slurm job's number.
    ///
    /// The [job](Self::with_job) is `GPUARRAY_JOB`, else the launcher's id for it.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if a variable is no number, or the variables are incomplete or contradict each other.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    /// Rank `rank` of `size`, whose rank 0 listens at `address`, such as `"node1:29500"`. The local rank is `rank`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless `rank` is below `size`.
    pub fn new(rank: usize, size: usize, address: impl Into<String>) -> Result<Self> {
        check_rank(rank, size).map(|()| Self {
            rank,
            size,
            local_rank: rank,
            address: address.into(),
            is_spread: false,
            job: String::new(),
        })
    }

    /// Names the job. Rank 0 turns away the ranks of any other, so two jobs that use one port cannot mix.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the name is longer than 1,024 bytes.
    pub fn with_job(self, job: impl Into<String>) -> Result<Self> {
        match job.into() {
            job if job.len() <= MAX_JOB_BYTES => Ok(Self { job, ..self }),
            job => Err(Error::argument(format!("a job's name can have {MAX_JOB_BYTES} bytes, not {}", job.len()))),
        }
    }

    fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let text = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let number = |name: &str| parse::<usize>(name, text(name));
        let half_set = |set, unset| Error::argument(format!("{set} is set, but {unset} is not"));
        let Some(first) = LAUNCHERS.iter().position(|launcher| text(launcher.size).is_some()) else {
            // Running alone would silently give each process a result of its own.
            let is_one_of_several = |name: &&str| text(name).is_some_and(|rank| *name == "RANK" || rank != "0");
            let ranks = LAUNCHERS.iter().map(|launcher| launcher.rank).filter(|&name| name != SLURM.rank);
            return match ranks.chain(["PMIX_RANK"]).find(is_one_of_several) {
                Some(name) => Err(half_set(name, "WORLD_SIZE")),
                None => Self::new(0, 1, format!("127.0.0.1:{DEFAULT_PORT}")),
            };
        };
        // A script may export the size, and leave the rank to the launcher that it calls.
        let sized = &LAUNCHERS[first];
        let launcher = LAUNCHERS[first..].iter().find(|launcher| text(launcher.rank).is_some()).unwrap_or(sized);
        let rank = number(launcher.rank)?.or(number("PMIX_RANK")?);
        let (rank, size) = rank.zip(number(sized.size)?).ok_or_else(|| half_set(sized.size, sized.rank))?;
        if let Some(started) = number(launcher.size)?.filter(|&started| started != size) {
            return Err(Error::argument(format!("{} is {size}, but {} is {started}", sized.size, launcher.size)));
        }
        check_rank(rank, size)?;

        // Only where Slurm itself started the ranks is rank 0 on the step's first node.
        let local_size = launcher.local_size.map_or(Ok(None), number)?;
        let is_slurms = local_size.is_none()
            && number(SLURM.rank)? == Some(rank)
            && (launcher.rank == SLURM.rank || number(SLURM.size)? == Some(size));
        let step_nodes = text("SLURM_STEP_NODELIST").filter(|nodes| is_slurms && nodes.contains([',', '[']));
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
        let local_rank = number(sized.local_rank)?.or(number(launcher.local_rank)?);
        let local_rank = local_rank.or(number(SLURM.local_rank)?.filter(|_| is_slurms)).unwrap_or(rank);
        // torchrun calls every job that was given no id "none".
        let job = launcher.job.iter().filter_map(|name| text(name)).find(|id| id != "none");
        let step = text("SLURM_STEP_ID").filter(|_| launcher.rank == SLURM.rank).map(|step| format!(".{step}"));
        let job = text(JOB_VARIABLE).or(job).or(text("SLURM_JOB_ID").map(|id| id + &step.unwrap_or_default()));
        let world = Self { rank, size, local_rank, address: format!("{host}:{port}"), is_spread, job: String::new() };
        world.with_job(job.unwrap_or_default())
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
    ///
    /// # Errors
    ///
    /// Those of [`Device::auto`].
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
    fn mpich_and_scripts_that_export_only_the_size_are_understood() {
        assert_eq!(read("PMI_RANK=3 PMI_SIZE=4"), "3 4 3 127.0.0.1:29500");
        let hydra = "PMI_RANK=3 PMI_SIZE=4 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2 MASTER_ADDR=a";
        assert_eq!(read(&format!("{hydra} SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0")), "3 4 1 a:29500");
        assert_eq!(read("MV2_COMM_WORLD_RANK=1 MV2_COMM_WORLD_SIZE=2"), "1 2 1 127.0.0.1:29500");
        let srun = "SLURM_PROCID=9 SLURM_STEP_NUM_TASKS=12 SLURM_LOCALID=2 SLURM_STEP_NODELIST=n[1-2]";
        for more in ["WORLD_SIZE=12", "PMI_RANK=9 PMI_SIZE=12", "RANK=9 WORLD_SIZE=12"] {
            assert_eq!(read(&format!("{srun} {more}")), "9 12 2 n1:29500", "{more}");
        }
        assert_eq!(read("WORLD_SIZE=2 SLURM_PROCID=1"), "1 2 1 127.0.0.1:29500");
        assert_eq!(read("WORLD_SIZE=2 PMIX_RANK=1"), "1 2 1 127.0.0.1:29500");
        assert_eq!(read(&format!("{srun} WORLD_SIZE=16")), "WORLD_SIZE is 16, but SLURM_STEP_NUM_TASKS is 12");
        assert_eq!(read("PMIX_RANK=1"), "PMIX_RANK is set, but WORLD_SIZE is not");
    }

    #[test]
    fn the_job_is_the_users_token_or_the_launchers_id() {
        let job = |variables: &str| world(variables).unwrap().job;
        let srun = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=41 SLURM_STEP_ID=3";
        assert_eq!([job(srun), job(&format!("{srun} GPUARRAY_JOB=mine"))], ["41.3", "mine"]);
        // Each machine's torchrun may have a step of its own.
        assert_eq!(job(&format!("{srun} RANK=0 WORLD_SIZE=8 TORCHELASTIC_RUN_ID=none")), "41");
        assert_eq!(job("RANK=0 WORLD_SIZE=8 TORCHELASTIC_RUN_ID=x"), "x");
        assert_eq!(job("OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=n@1"), "n@1");
        assert_eq!(job("RANK=0 WORLD_SIZE=8"), "");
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
