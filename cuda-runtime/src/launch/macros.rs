//! C's syntax for launches and names.

/// Launches a kernel of a [`SourceModule`](cuda_safe::SourceModule), written as in CUDA C. It must be called in `unsafe`.
///
/// ```
/// use cuda_runtime::*;
///
/// let source = "template <class T, int N> __global__ void fill(T *x, T value) { x[threadIdx.x % N] = value; }";
/// let module = cuda_safe::SourceModule::builder(source).instantiate("fill<float, 4>").build()?;
/// let (mut d_x, n) = (std::ptr::null_mut::<f32>(), 4);
/// // SAFETY: the kernel writes four floats.
/// unsafe {
///     cudaMalloc(&mut d_x, 16)?;
///     launch!(module, fill<float, 4><<<1, n>>>(d_x, 0.5))?;
///     // A name that is known only at run time goes in parentheses.
///     launch!(module, (format!("fill<float, {n}>"))<<<(1, 1), dim3(n, 1, 1), 0, cudaStreamPerThread>>>(d_x, 1))?;
///     // A `Kernel` needs no module.
///     let fill = module.kernel("fill<float, 4>")?;
///     launch!(fill<<<1, n>>>(d_x, 2))?;
///     cudaFree(d_x)?;
/// }
/// # Ok::<(), cuda_safe::Error>(())
/// ```
///
/// The grid and the block are integers, tuples of them, or [`dim3`](struct@crate::dim3)s. The stream is a handle, `0`, or
/// a `&Stream`. [`Argument`](crate::Argument) lists the arguments. Template arguments are always spelled out.
///
/// # Errors
///
/// | code | cause |
/// | --- | --- |
/// | `cudaErrorInvalidDeviceFunction` | the module has no such kernel |
/// | `cudaErrorInvalidValue` | an argument does not suit its parameter; the grid or the block is empty or too large; there is too much shared memory |
///
/// # Safety
///
/// As for the launch in C.
///
/// ```compile_fail,E0133
/// # fn call(module: cuda_safe::SourceModule) -> cuda_safe::Result<()> {
/// cuda_runtime::launch!(module, nothing<<<1, 1>>>())
/// # }
/// ```
#[macro_export]
macro_rules! launch {
    // `<<<` and `>>>` are two tokens each. The name, and then the configuration, are gathered a token at a time.
    (@name $module:tt [$($name:tt)+] << < $($rest:tt)+) => {
        $crate::launch!(@configuration ($crate::symbol!($module, $($name)+)) [] $($rest)+)
    };
    (@name $module:tt [$($name:tt)*] $next:tt $($rest:tt)*) => {
        $crate::launch!(@name $module [$($name)* $next] $($rest)*)
    };
    (@configuration $kernel:tt [$($configuration:tt)+] >> > ($($argument:expr),* $(,)?) $(,)?) => {
        $crate::launch!(@call $kernel [$($argument),*] $($configuration)+)
    };
    (@configuration $kernel:tt [$($configuration:tt)*] $next:tt $($rest:tt)*) => {
        $crate::launch!(@configuration $kernel [$($configuration)* $next] $($rest)*)
    };
    (@call $kernel:tt $arguments:tt $grid:expr, $block:expr) => {
        $crate::launch!(@call $kernel $arguments $grid, $block, 0, 0)
    };
    (@call $kernel:tt $arguments:tt $grid:expr, $block:expr, $bytes:expr) => {
        $crate::launch!(@call $kernel $arguments $grid, $block, $bytes, 0)
    };
    (@call ($kernel:expr) [$($argument:expr),*] $grid:expr, $block:expr, $bytes:expr, $stream:expr) => {
        $crate::__launch($kernel, $grid, $block, $bytes, $stream, [$($crate::Argument::pass(&$argument)),*])
    };
    (@$($rest:tt)*) => {
        ::core::compile_error!("write `launch!(module, kernel<<<grid, block, bytes, stream>>>(arguments))`")
    };
    ($kernel:ident << < $($rest:tt)+) => {
        $crate::launch!(@configuration ($crate::cudaSymbol::from(&$kernel)) [] $($rest)+)
    };
    ($module:expr, $($rest:tt)+) => {
        $crate::launch!(@name $module [] $($rest)+)
    };
}

/// Names a variable or a kernel of a [`SourceModule`](cuda_safe::SourceModule), where C passes the thing itself.
///
/// ```
/// use cuda_runtime::*;
///
/// let module = cuda_safe::SourceModule::new("namespace filter { __constant__ float weights[3]; }")?;
/// let weights = [0.25f32, 0.5, 0.25];
/// // SAFETY: the pointer is to that many bytes.
/// unsafe { cudaMemcpyToSymbol(symbol!(module, filter::weights), weights.as_ptr(), size_of_val(&weights)) }?;
/// # Ok::<(), cuda_safe::Error>(())
/// ```
///
/// A name that is known only at run time goes in parentheses: `symbol!(module, (name))`.
#[macro_export]
macro_rules! symbol {
    ($module:expr, ($name:expr)) => {
        $crate::cudaSymbol::new(&$module, &$name)
    };
    ($module:expr, $($name:tt)+) => {
        $crate::cudaSymbol::new(&$module, ::core::stringify!($($name)+))
    };
}
