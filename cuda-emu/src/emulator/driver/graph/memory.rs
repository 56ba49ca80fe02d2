//! What graphs allocate. A node's address is fixed when it is made, so the memory stays while anything refers to it.

use super::Action;
use crate::emulator::driver::region::Region;
use crate::emulator::driver::state::{State, state};
use crate::emulator::driver::{Result, device, valid};
use crate::emulator::ffi::{Null, Out, exports};
use cuda_sys::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

exports! { cuDeviceGraphMemTrim, cuDeviceGetGraphMemAttribute, cuDeviceSetGraphMemAttribute }

pub(in crate::emulator::driver) struct GraphMemory {
    /// By address: the size, and whether a launch has allocated it and nothing has freed it since.
    blocks: BTreeMap<usize, (usize, bool)>,
    /// Blocks that were launched since the last trim, and so count as the device's.
    backed: BTreeMap<usize, usize>,
    high: usize,
}

impl GraphMemory {
    pub(in crate::emulator::driver) const NONE: Self =
        Self { blocks: BTreeMap::new(), backed: BTreeMap::new(), high: 0 };

    fn is_allocated(&self, start: usize) -> bool {
        self.blocks.get(&start).is_some_and(|block| block.1)
    }

    /// Marks a block as freed, which it must not be yet.
    pub(in crate::emulator::driver) fn free(&mut self, start: usize) -> Result {
        valid(std::mem::take(&mut self.blocks.get_mut(&start).ok_or(Null)?.1))
    }

    /// Notes the allocations and frees of one launch. If one is not possible, nothing changes.
    pub(super) fn launch(&mut self, actions: &[Action], frees_first: bool) -> Result {
        let (mut allocated, mut freed) = (BTreeSet::new(), BTreeSet::new());
        for action in actions {
            match action {
                Action::Allocate(region) => {
                    valid((frees_first || !self.is_allocated(region.start)) && allocated.insert(region.start))?
                }
                Action::Free(region) => {
                    valid(
                        (allocated.contains(&region.start) || self.is_allocated(region.start))
                            && freed.insert(region.start),
                    )?;
                }
                _ => {}
            }
        }
        for &start in allocated.union(&freed) {
            let block = self.blocks.get_mut(&start).ok_or(Null)?;
            block.1 = !freed.contains(&start);
            self.backed.insert(start, block.0);
            self.high = self.high.max(self.backed.values().sum());
        }
        Ok(())
    }
}

impl State {
    pub(in crate::emulator::driver) fn reserve_for_graph(&mut self, bytes: usize) -> Result<Arc<Region>> {
        self.sweep_graph_memory();
        let region = self.allocate_at_once(bytes)?;
        self.graph_memory.blocks.insert(region.start, (bytes, false));
        Ok(region)
    }

    pub(in crate::emulator::driver) fn graph_region(&self, start: usize) -> Option<Arc<Region>> {
        self.graph_memory.blocks.get(&start).and(self.regions.get(&start).cloned())
    }

    /// Gives back the blocks that are freed, and that no node and no queued work holds.
    pub(super) fn sweep_graph_memory(&mut self) {
        let is_unheld = |start: &usize| self.regions.get(start).is_none_or(|region| Arc::strong_count(region) == 1);
        let unused = self.graph_memory.blocks.iter().filter(|(start, block)| !block.1 && is_unheld(start));
        for start in unused.map(|(&start, _)| start).collect::<Vec<_>>() {
            self.remove_region(start);
        }
    }

    pub(in crate::emulator::driver) fn forget_graph_memory(&mut self, start: usize) {
        self.graph_memory.blocks.remove(&start);
        self.graph_memory.backed.remove(&start);
    }
}

fn cuDeviceGraphMemTrim(device: CUdevice) -> Result {
    let mut state = device::check(device).map(|()| state())?;
    state.sweep_graph_memory();
    let GraphMemory { blocks, backed, .. } = &mut state.graph_memory;
    backed.retain(|start, _| blocks.get(start).is_some_and(|block| block.1));
    Ok(())
}

fn cuDeviceGetGraphMemAttribute(device: CUdevice, attribute: CUgraphMem_attribute, value: Out<usize>) -> Result {
    let state = device::check(device).map(|()| state())?;
    value.set(match attribute {
        CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT | CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT => {
            state.graph_memory.backed.values().sum()
        }
        CU_GRAPH_MEM_ATTR_USED_MEM_HIGH | CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH => state.graph_memory.high,
        _ => return Err(CUDA_ERROR_INVALID_VALUE),
    })
}

fn cuDeviceSetGraphMemAttribute(device: CUdevice, attribute: CUgraphMem_attribute, value: Option<&u64>) -> Result {
    device::check(device)?;
    valid(
        matches!(attribute, CU_GRAPH_MEM_ATTR_USED_MEM_HIGH | CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) && value == Some(&0),
    )?;
    state().graph_memory.high = 0;
    Ok(())
}
