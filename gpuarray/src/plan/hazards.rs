//! Makes a kernel that overwrites what it reads act as if it had read everything first.

use super::affine::{Access, Affine, Var, Vars, renaming, volume};
use super::kernel::{Kernel, Output, Sharing};
use super::overlap::Region;
use super::value::{Id, Kind};
use crate::expr::Recorder;
use foldhash::HashMap;

/// The kernel, and the copies that run before or after it.
pub(super) fn resolve(mut kernel: Kernel, recorder: &mut dyn Recorder) -> Vec<Kernel> {
    let all = kernel.values.all(kernel.roots());
    let endangered: Vec<Vec<Id>> = kernel.outputs.iter().map(|output| endangered(&kernel, &all, output)).collect();
    let mut reads = endangered.concat();
    reads.sort_unstable();
    reads.dedup();
    if reads.is_empty() {
        return vec![kernel];
    }
    let (values, diverted) =
        (&kernel.values, || (0..endangered.len()).filter(|&number| !endangered[number].is_empty()));
    let to_save: f64 = reads.iter().map(|&id| volume(values.free(id)) * values[id].dtype.size() as f64).sum();
    let sizes = diverted().map(|number| values[kernel.outputs[number].value].dtype.size() as f64);
    let to_divert = volume(&domain(&kernel)) * sizes.sum::<f64>();
    if to_save < to_divert && reads.iter().all(|&id| matches!(values[id].kind, Kind::Load(_))) {
        let mut kernels = save(&mut kernel, &reads, recorder);
        kernels.push(kernel);
        kernels
    } else {
        let after = divert(&mut kernel, diverted(), recorder);
        vec![kernel, after]
    }
}

/// Whether it needs no copies.
pub(super) fn is_safe(kernel: &Kernel) -> bool {
    let all = kernel.values.all(kernel.roots());
    kernel.outputs.iter().all(|output| endangered(kernel, &all, output).is_empty())
}

/// The axes of the outputs.
fn domain(kernel: &Kernel) -> Vars {
    kernel.kept.iter().chain(kernel.reduced.iter().filter(|_| kernel.writes_elements())).copied().collect()
}

/// The reads that one thread could make after another has written `output` there.
fn endangered(kernel: &Kernel, all: &[Id], output: &Output) -> Vec<Id> {
    let (values, size) = (&kernel.values, kernel.values[output.value].dtype.size());
    // A stacked output is written to its target only if the kernel reads no part of that.
    if let Kind::Stacked(_) = values[output.value].kind {
        return Vec::new();
    }
    // The spare threads of a resident kernel repeat other threads' reads.
    let has_spare_readers =
        matches!(kernel.sharing, Sharing::Resident { .. }) && all.iter().any(|&id| values[id].has_effect());
    let written = Region::of_access(&output.to.at, size);
    let is_endangered = |&id: &Id| match &values[id].kind {
        Kind::Gather { access, .. } | Kind::Address(access) => access.place == output.to.place,
        Kind::Load(access) if access.place != output.to.place => false,
        Kind::Load(access) if output.indexed.is_some() || !access.edges.is_empty() => true,
        Kind::Load(access) => {
            let is_own = *access == output.to && values[id].dtype.size() == size && !has_spare_readers;
            !is_own && Region::of_access(&access.at, values[id].dtype.size()).overlaps(&written)
        }
        _ => false,
    };
    all.iter().copied().filter(is_endangered).collect()
}

fn temporary(recorder: &mut dyn Recorder, vars: &[Var], size: usize) -> Access {
    let bytes = vars.iter().fold(size, |bytes, var| bytes.saturating_mul(var.extent));
    Access::new(recorder.allocate(bytes), Affine::row_major(vars, size))
}

fn elementwise(like: &Kernel, kept: Vars) -> Kernel {
    Kernel { kept, reduced: Vars::new(), outputs: Vec::new(), sharing: Sharing::None, ..like.clone() }
}

/// Has the kernel read copies in place of `loads`, and returns the kernels that make those: one for each shape.
fn save(kernel: &mut Kernel, loads: &[Id], recorder: &mut dyn Recorder) -> Vec<Kernel> {
    let (mut kernels, mut replaced) = (Vec::<Kernel>::new(), HashMap::default());
    let original = kernel.clone();
    for &load in loads {
        let (vars, dtype) = (original.values.free(load), original.values[load].dtype);
        let axes = Var::all(&vars.iter().map(|var| var.extent).collect::<Vec<_>>());
        let number = kernels.iter().position(|copier| copier.kept == axes).unwrap_or_else(|| {
            kernels.push(elementwise(&original, axes.clone()));
            kernels.len() - 1
        });
        let (copier, mut copy) = (&mut kernels[number], temporary(recorder, vars, dtype.size()));
        replaced.insert(load, kernel.values.add(Kind::Load(copy.clone()), dtype, &[]));
        copy.substitute(&renaming(vars, &axes));
        copier.outputs.push(Output::new(copier.values.substitute(load, &renaming(vars, &axes)), copy));
    }
    for output in &mut kernel.outputs {
        output.map_roots(|root| kernel.values.rewrite(root, &mut replaced, &|_, _| None, &mut |value| value));
    }
    kernels
}

/// Sends some outputs to temporaries, and returns the kernel that writes them from there.
pub(super) fn divert(kernel: &mut Kernel, numbers: impl Iterator<Item = usize>, recorder: &mut dyn Recorder) -> Kernel {
    let mut domain = domain(kernel);
    domain.sort_unstable();
    let (mut after, mut stored) = (elementwise(kernel, domain.clone()), Vec::new());
    let numbers: Vec<usize> = numbers.collect();
    for &number in &numbers {
        let mut output = kernel.outputs[number].clone();
        output.map_roots(|root| {
            let dtype = after.values[root].dtype;
            let to = temporary(recorder, &domain, dtype.size());
            stored.push(Output::new(root, to.clone()));
            after.values.add(Kind::Load(to), dtype, &[])
        });
        after.outputs.push(output);
    }
    let mut number = 0..;
    kernel.outputs.retain(|_| !numbers.contains(&number.next().unwrap_or(0)));
    kernel.outputs.extend(stored);
    after
}
