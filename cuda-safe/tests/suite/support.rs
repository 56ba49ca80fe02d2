//! What the tests share.

use cuda_safe::*;
use std::process::{Command, Output};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

pub(crate) const KERNELS: &str = r#"
#define EACH(i, n) size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; if (i < n)
__global__ void add(unsigned *out, const unsigned *in, unsigned amount, size_t n) { EACH(i, n) out[i] = in[i] + amount; }
__global__ void bump(unsigned *values, unsigned amount, size_t n) { EACH(i, n) values[i] += amount; }
"#;

/// The kernels of [`KERNELS`] in the current context, with safe calls.
#[derive(Clone)]
pub(crate) struct Kernels {
    pub(crate) add: Kernel,
    pub(crate) bump: Kernel,
}

impl Kernels {
    pub(crate) fn new() -> Result<Self> {
        let module = SourceModule::new(KERNELS)?;
        Ok(Self { add: module.kernel("add")?, bump: module.kernel("bump")? })
    }

    pub(crate) fn plus<'a>(&self, input: impl Into<DeviceSlice<'a, u32>>, amount: u32) -> Result<DeviceBuffer<u32>> {
        let input = input.into();
        let (len, mut out) = (input.len(), input.context().with(|| DeviceBuffer::uninit(input.len()))?);
        unsafe { self.add.launch(&Launch::for_elements(len), (&mut out, input, amount, len)) }?;
        Ok(out)
    }

    pub(crate) fn bump<'a>(&self, values: impl Into<DeviceSliceMut<'a, u32>>, amount: u32) -> Result<()> {
        let values = values.into();
        let len = values.len();
        unsafe { self.bump.launch(&Launch::for_elements(len), (values, amount, len)) }
    }
}

/// Pushes a context that no other test uses.
pub(crate) fn own_context() -> Result<(Context, Pushed)> {
    let context = Device::auto()?.create_context()?;
    let pushed = context.push()?;
    Ok((context, pushed))
}

/// Holds a stream up, so that work which fails to wait for it overtakes it on a GPU too.
pub(crate) fn stall(stream: &Stream) -> Result<()> {
    stream.add_callback(|| std::thread::sleep(Duration::from_millis(40)))
}

/// Longer than anything here should take. What would hang fails after it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// Stops a stream until the result is dropped.
///
/// Only for [`isolated`] tests. A real driver runs callbacks one at a time, and another test's free or unload would wait
/// for this one while holding a lock that we need to go on.
pub(crate) fn hold(stream: &Stream) -> Result<Sender<()>> {
    assert!(is_child());
    let (release, gate) = channel();
    stream.add_callback(move || assert_ne!(gate.recv_timeout(PATIENCE), Err(RecvTimeoutError::Timeout)))?;
    Ok(release)
}

/// Asserts an error of the given variant whose message has all the given parts.
macro_rules! assert_fails {
    ($result:expr, $variant:ident $(, $part:expr)* $(,)?) => {
        match $result {
            Err(error @ cuda_safe::Error::$variant { .. }) => {
                let _message = error.to_string();
                $(assert!(_message.contains($part), "no `{}` in: {_message}", $part);)*
            }
            Err(other) => panic!("expected Error::{}, got: {other}", stringify!($variant)),
            Ok(_) => panic!("expected Error::{}, got success", stringify!($variant)),
        }
    };
}
pub(crate) use assert_fails;

const CHILD: &str = "CUDA_SAFE_TEST_CHILD";

pub(crate) fn is_child() -> bool {
    std::env::var_os(CHILD).is_some()
}

/// A command that runs one test of this binary in a process of its own, where [`is_child`] holds.
pub(crate) fn child(test: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([test, "--exact", "--nocapture", "--include-ignored"]).env(CHILD, "1");
    command
}

/// Returns what a child printed, after checking that its test ran and passed.
pub(crate) fn passed(output: std::io::Result<Output>) -> String {
    let output = output.unwrap();
    let text = format!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && text.contains("1 passed"), "{}\n{text}", output.status);
    text
}

/// Runs `body` in a process of its own, with these variables set. `test` is the caller's full name.
pub(crate) fn isolated(test: &str, variables: &[(&str, &str)], body: impl FnOnce() -> Result<()>) {
    if is_child() {
        std::thread::spawn(|| {
            std::thread::sleep(4 * PATIENCE);
            eprintln!("the test hangs");
            std::process::abort();
        });
        body().unwrap();
    } else {
        passed(child(test).envs(variables.iter().copied()).output());
    }
}

/// The smallest executor: it polls again only when woken.
pub(crate) fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Signal(Sender<()>);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            _ = self.0.send(());
        }
    }
    let (sender, woken) = channel();
    let (waker, mut future) = (Waker::from(Arc::new(Signal(sender))), std::pin::pin!(future.into_future()));
    loop {
        match future.as_mut().poll(&mut std::task::Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => woken.recv_timeout(PATIENCE).expect("the future is woken"),
        }
    }
}
