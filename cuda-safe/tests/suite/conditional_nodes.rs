//! The driver's conditional graph nodes, through its own calls, so that the emulator is held to what a GPU does.

use crate::support::*;
use cuda_safe::sys::*;
use cuda_safe::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

const SOURCE: &str = r#"
extern "C" __device__ void cudaGraphSetConditional(unsigned long long, unsigned);
extern "C" __global__ void set(unsigned long long handle, unsigned *, unsigned value) {
    cudaGraphSetConditional(handle, value);
}
extern "C" __global__ void load(unsigned long long handle, unsigned *cell, unsigned) {
    cudaGraphSetConditional(handle, *cell);
}
extern "C" __global__ void count(unsigned long long handle, unsigned *cell, unsigned period) {
    cudaGraphSetConditional(handle, ++*cell % period != 0);
}
extern "C" __global__ void add(unsigned long long, unsigned *cell, unsigned amount) { *cell += amount; }
"#;

/// Calls a driver function that must succeed, and gives what it wrote through its first parameter.
macro_rules! get {
    ($function:ident($($argument:expr),*)) => {{
        let mut value = Default::default();
        ok(unsafe { $function(&mut value, $($argument),*) });
        value
    }};
}

#[track_caller]
fn ok(code: CUresult) {
    assert_eq!(code.name(), Some("CUDA_SUCCESS"));
}

/// The kernels, and four cells for them to work on, in a context that takes its graphs with it.
struct Rig {
    module: SourceModule,
    cells: DeviceBuffer<u32>,
    stream: CUstream,
    context: Context,
    _pushed: Pushed,
}

impl Rig {
    /// `None` if the driver is older than `version`.
    fn new(version: (u32, u32)) -> Result<Option<Self>> {
        let (context, _pushed) = own_context()?;
        let driver = context.device().driver_version();
        if driver < (12, 3) {
            let (graph, mut handle) = (get!(cuGraphCreate(0)), 0);
            let code = unsafe { cuGraphConditionalHandleCreate(&mut handle, graph, context.as_raw(), 0, 0) };
            assert_ne!(code, CUDA_SUCCESS);
        }
        if driver < version {
            return Ok(None);
        }
        let (module, cells) = (SourceModule::new(SOURCE)?, DeviceBuffer::full(4, 0)?);
        context.synchronize()?;
        Ok(Some(Self { module, cells, stream: get!(cuStreamCreate(CU_STREAM_NON_BLOCKING)), context, _pushed }))
    }

    fn cell(&self, index: usize) -> u64 {
        self.cells.device_ptr().address() + 4 * index as u64
    }

    fn handle(&self, graph: CUgraph, default: Option<u32>) -> u64 {
        let flags = default.map_or(0, |_| CU_GRAPH_COND_ASSIGN_DEFAULT);
        get!(cuGraphConditionalHandleCreate(graph, self.context.as_raw(), default.unwrap_or(0), flags))
    }

    /// Adds a conditional node after all the others, and gives its bodies.
    fn try_branch(
        &self,
        graph: CUgraph,
        type_: CUgraphConditionalNodeType,
        size: u32,
        handle: u64,
    ) -> std::result::Result<Vec<CUgraph>, CUresult> {
        let mut parameters = CUgraphNodeParams { type_: CU_GRAPH_NODE_TYPE_CONDITIONAL, ..Default::default() };
        parameters.__bindgen_anon_1.conditional =
            CUDA_CONDITIONAL_NODE_PARAMS { handle, type_, size, phGraph_out: null_mut(), ctx: self.context.as_raw() };
        let after = nodes(graph);
        unsafe {
            let code = cuGraphAddNode(&mut null_mut(), graph, after.as_ptr(), null(), after.len(), &mut parameters);
            if code != CUDA_SUCCESS {
                return Err(code);
            }
            Ok(std::slice::from_raw_parts(parameters.__bindgen_anon_1.conditional.phGraph_out, size as usize).to_vec())
        }
    }

    fn repeat(&self, graph: CUgraph, handle: u64) -> CUgraph {
        self.try_branch(graph, CU_GRAPH_COND_TYPE_WHILE, 1, handle).unwrap()[0]
    }

    /// Captures what `work` puts in the stream, after all the graph's nodes.
    fn try_capture(&self, graph: CUgraph, work: impl FnOnce(CUstream) -> CUresult) -> CUresult {
        let (after, mode) = (nodes(graph), CU_STREAM_CAPTURE_MODE_RELAXED);
        ok(unsafe { cuStreamBeginCaptureToGraph(self.stream, graph, after.as_ptr(), null(), after.len(), mode) });
        let codes = [work(self.stream), unsafe { cuStreamEndCapture(self.stream, &mut null_mut()) }];
        codes.into_iter().find(|&code| code != CUDA_SUCCESS).unwrap_or(CUDA_SUCCESS)
    }

    fn kernel(&self, graph: CUgraph, name: &str, mut handle: u64, cell: usize, mut value: u32) {
        let (function, mut cell) = (self.module.kernel(name).unwrap().as_raw(), self.cell(cell));
        let mut arguments: [*mut c_void; 3] =
            [(&raw mut handle).cast(), (&raw mut cell).cast(), (&raw mut value).cast()];
        ok(self.try_capture(graph, |stream| unsafe {
            cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments.as_mut_ptr(), null_mut())
        }));
    }

    /// The cells after a launch that starts from `cells`.
    fn run(&self, executable: CUgraphExec, mut cells: [u32; 4]) -> [u32; 4] {
        unsafe {
            ok(cuMemcpyHtoDAsync(self.cell(0), cells.as_ptr().cast(), 16, self.stream));
            ok(cuGraphLaunch(executable, self.stream));
            ok(cuMemcpyDtoHAsync(cells.as_mut_ptr().cast(), self.cell(0), 16, self.stream));
            ok(cuStreamSynchronize(self.stream));
        }
        cells
    }
}

fn nodes(graph: CUgraph) -> Vec<CUgraphNode> {
    let mut count = 0;
    ok(unsafe { cuGraphGetNodes(graph, null_mut(), &mut count) });
    let mut nodes = vec![null_mut(); count];
    if count > 0 {
        ok(unsafe { cuGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count) });
    }
    nodes
}

#[test]
fn a_loop_runs_until_a_kernel_ends_it_and_each_launch_starts_from_the_default() -> Result<()> {
    let Some(rig) = Rig::new((12, 4))? else { return Ok(()) };
    let build = |default, period| {
        let graph = get!(cuGraphCreate(0));
        let handle = rig.handle(graph, Some(default));
        let body = rig.repeat(graph, handle);
        rig.kernel(body, "count", handle, 0, period);
        ok(rig.try_capture(body, |stream| unsafe { cuMemcpyDtoDAsync(rig.cell(1), rig.cell(0), 4, stream) }));
        ok(rig.try_capture(body, |stream| unsafe { cuMemsetD32Async(rig.cell(2), 9, 1, stream) }));
        rig.kernel(graph, "add", 0, 1, 100);
        graph
    };
    let graph = build(1, 7);
    let executable = get!(cuGraphInstantiate(graph, 0));
    ok(unsafe { cuGraphDestroy(graph) });
    assert_eq!(rig.run(executable, [0; 4]), [7, 107, 9, 0]);
    assert_eq!(rig.run(executable, [10, 0, 0, 0]), [14, 114, 9, 0]);
    assert_eq!(rig.run(get!(cuGraphInstantiate(build(0, 7), 0)), [0; 4]), [0, 100, 0, 0]);

    ok(unsafe { cuGraphExecUpdate(executable, build(1, 5), &mut Default::default()) });
    assert_eq!(rig.run(executable, [0; 4]), [5, 105, 9, 0]);
    Ok(())
}

#[test]
fn an_inner_loop_runs_again_only_if_a_kernel_sets_its_condition() -> Result<()> {
    let Some(rig) = Rig::new((12, 4))? else { return Ok(()) };
    for (is_set, inner_steps) in [(true, 12), (false, 4)] {
        let graph = get!(cuGraphCreate(0));
        let outer = rig.handle(graph, Some(1));
        let body = rig.repeat(graph, outer);
        let inner = rig.handle(body, Some(1));
        if is_set {
            rig.kernel(body, "set", inner, 0, 1);
        }
        rig.kernel(rig.repeat(body, inner), "count", inner, 1, 4);
        rig.kernel(body, "count", outer, 0, 3);
        assert_eq!(rig.run(get!(cuGraphInstantiate(graph, 0)), [0; 4]), [3, inner_steps, 0, 0]);
    }
    Ok(())
}

/// What the body that runs, if any, adds for the conditions 0 to 3. Body `k` adds `10 + k`.
fn choices(rig: &Rig, kind: CUgraphConditionalNodeType, size: u32) -> [u32; 4] {
    let graph = get!(cuGraphCreate(0));
    let handle = rig.handle(graph, None);
    rig.kernel(graph, "load", handle, 0, 0);
    for (amount, body) in (10..).zip(rig.try_branch(graph, kind, size, handle).unwrap()) {
        rig.kernel(body, "add", 0, 1, amount);
    }
    let executable = get!(cuGraphInstantiate(graph, 0));
    [0, 1, 2, 3].map(|condition| rig.run(executable, [condition, 0, 0, 0])[1])
}

#[test]
fn a_condition_chooses_a_body() -> Result<()> {
    let Some(rig) = Rig::new((12, 4))? else { return Ok(()) };
    assert_eq!(choices(&rig, CU_GRAPH_COND_TYPE_IF, 1), [0, 10, 10, 10]);
    if rig.context.device().driver_version() >= (12, 8) {
        assert_eq!(choices(&rig, CU_GRAPH_COND_TYPE_IF, 2), [11, 10, 10, 10]);
        assert_eq!(choices(&rig, CU_GRAPH_COND_TYPE_SWITCH, 3), [10, 11, 12, 0]);
    }
    Ok(())
}

#[test]
fn a_handle_serves_one_node_and_its_graph_exists_once() -> Result<()> {
    let Some(rig) = Rig::new((12, 4))? else { return Ok(()) };
    let (graph, other) = (get!(cuGraphCreate(0)), get!(cuGraphCreate(0)));
    let handle = rig.handle(graph, Some(0));
    assert_eq!(rig.try_branch(graph, CU_GRAPH_COND_TYPE_WHILE, 2, handle), Err(CUDA_ERROR_INVALID_VALUE));
    rig.kernel(rig.repeat(graph, handle), "set", handle, 0, 0);
    assert_eq!(rig.try_branch(graph, CU_GRAPH_COND_TYPE_IF, 1, handle), Err(CUDA_ERROR_INVALID_VALUE));

    let first = get!(cuGraphInstantiate(graph, 0));
    unsafe {
        assert_eq!(cuGraphClone(&mut null_mut(), graph), CUDA_ERROR_NOT_SUPPORTED);
        assert_eq!(cuGraphAddChildGraphNode(&mut null_mut(), other, null(), 0, graph), CUDA_ERROR_NOT_SUPPORTED);
        assert_eq!(cuGraphInstantiate(&mut null_mut(), graph, 0), CUDA_ERROR_NOT_SUPPORTED);
        ok(cuGraphExecDestroy(first));
    }
    assert_eq!(rig.run(get!(cuGraphInstantiate(graph, 0)), [1; 4]), [1; 4]);
    Ok(())
}

#[test]
fn a_body_holds_no_host_function_allocation_or_event() -> Result<()> {
    extern "C" fn nothing(_: *mut c_void) {}
    let Some(rig) = Rig::new((12, 4))? else { return Ok(()) };
    let event = get!(cuEventCreate(0));
    let intruders: [&dyn Fn(CUstream) -> CUresult; 3] = [
        &|stream| unsafe { cuLaunchHostFunc(stream, Some(nothing), null_mut()) },
        &|stream| unsafe { cuMemAllocAsync(&mut 0, 64, stream) },
        &|stream| unsafe { cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL) },
    ];
    for (k, intruder) in intruders.into_iter().enumerate() {
        let graph = get!(cuGraphCreate(0));
        let body = rig.repeat(graph, rig.handle(graph, Some(0)));
        // CUDA does not say which call refuses it.
        let is_added = rig.try_capture(body, intruder) == CUDA_SUCCESS;
        assert!(!is_added || unsafe { cuGraphInstantiate(&mut null_mut(), graph, 0) } != CUDA_SUCCESS, "{k}");
    }
    Ok(())
}
