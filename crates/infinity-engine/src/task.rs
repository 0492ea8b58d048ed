//! Background tasks, and the executors that run them.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_channel::oneshot;
use wgpu::WasmNotSend;

use crate::error::{Error, Result};
use crate::parallel::lock;
use crate::progress::{DEFAULT_TIME_SLICE, IS_WEB, Progress};
#[cfg(target_family = "wasm")]
pub(crate) use crate::web::block_on;

/// A boxed future. It is `Send`, except on the web.
#[cfg(not(target_family = "wasm"))]
pub type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;
/// A boxed future. It is `Send`, except on the web.
#[cfg(target_family = "wasm")]
pub type BoxFuture<T> = Pin<Box<dyn Future<Output = T>>>;

/// Where background tasks run: reference orbits, captures and CPU frames.
///
/// The default is [`threads`](Self::threads). Without the `threads` feature, and on the web, it is
/// [`time_sliced`](Self::time_sliced) at 8 ms.
///
/// ```
/// use infinity_engine::{Executor, Renderer, Scene, Size};
/// let task = Executor::default().spawn(|progress| async move {
///     let mut renderer = Renderer::cpu();
///     renderer.set_progress(progress);
///     renderer.render_async(&Scene::default(), Size::new(64, 36)?).await
/// });
/// assert_eq!(task.wait()?.size.width(), 64);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone)]
pub struct Executor(ExecutorKind);

#[derive(Clone)]
enum ExecutorKind {
    Threads,
    TimeSliced(Duration),
    Spawner(Arc<dyn Fn(BoxFuture<()>) + Send + Sync>),
}

impl Default for Executor {
    fn default() -> Self {
        let has_threads = cfg!(feature = "threads") && !IS_WEB;
        if has_threads { Self::threads() } else { Self::time_sliced(DEFAULT_TIME_SLICE) }
    }
}

impl Executor {
    /// Runs each task on a thread of its own.
    pub fn threads() -> Self {
        Self(ExecutorKind::Threads)
    }

    /// Runs a task on the thread that polls it, for about `slice` at each poll.
    pub fn time_sliced(slice: Duration) -> Self {
        Self(ExecutorKind::TimeSliced(slice))
    }

    /// Passes each task to `spawn`, which should run it to its end on a pool for long computations.
    pub fn from_spawner(spawn: impl Fn(BoxFuture<()>) + Send + Sync + 'static) -> Self {
        Self(ExecutorKind::Spawner(Arc::new(spawn)))
    }

    /// Starts the future that `create_future` makes. It should report to the given [`Progress`].
    pub fn spawn<T, F>(&self, create_future: impl FnOnce(Progress) -> F) -> Task<T>
    where
        T: WasmNotSend + 'static,
        F: Future<Output = Result<T>> + WasmNotSend + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let mut task = Task { receiver: Some(receiver), progress: Progress::new(), local: None };
        let future = create_future(task.progress.clone());
        let future: BoxFuture<()> = Box::pin(async move { drop(sender.send(future.await)) });
        match &self.0 {
            // If no thread can start, the future is dropped, and the task reports that.
            #[cfg(not(target_family = "wasm"))]
            ExecutorKind::Threads => drop(std::thread::Builder::new().spawn(move || pollster::block_on(future))),
            #[cfg(target_family = "wasm")]
            ExecutorKind::Threads => drop(future),
            ExecutorKind::TimeSliced(slice) => task.local = Some((Mutex::new(future), *slice)),
            ExecutorKind::Spawner(spawn) => spawn(future),
        }
        task
    }

    /// Whether the application can start threads.
    pub(crate) fn allows_threads(&self) -> bool {
        !IS_WEB && !matches!(self.0, ExecutorKind::TimeSliced(_))
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Executor").finish_non_exhaustive()
    }
}

/// A running job. Await it, [`wait`](Self::wait) for it, or [`try_take`](Self::try_take) its result once a frame.
/// Dropping it cancels it.
#[must_use = "dropping a task cancels it"]
pub struct Task<T> {
    /// `None` once the result has been taken.
    receiver: Option<oneshot::Receiver<Result<T>>>,
    progress: Progress,
    /// The future of a time-sliced task, and the length of a slice.
    local: Option<(Mutex<BoxFuture<()>>, Duration)>,
}

impl<T> Task<T> {
    /// The handle that reports the task's progress and cancels it.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Blocks until the job is done. In a browser, await it instead.
    pub fn wait(self) -> Result<T> {
        block_on(self)
    }

    /// The result, the first time that it is ready.
    pub fn try_take(&mut self) -> Option<Result<T>> {
        self.receiver.as_ref()?;
        poll_once(Pin::new(self))
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some((future, slice)) = &self.local {
            self.progress.start_time_slice(*slice);
            std::task::ready!(lock(future).as_mut().poll(context));
            self.local = None;
        }
        let Some(receiver) = &mut self.receiver else { return Poll::Ready(Err(Error::Cancelled)) };
        let result = std::task::ready!(Pin::new(receiver).poll(context));
        self.receiver = None;
        Poll::Ready(result.unwrap_or(Err(Error::WorkerPanicked)))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Task").field("progress", &self.progress).finish_non_exhaustive()
    }
}

/// Runs `future` to completion on this thread, for the blocking wrappers.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    pollster::block_on(future)
}

/// The output of `future`, if it is ready.
pub(crate) fn poll_once<F: Future + ?Sized>(future: Pin<&mut F>) -> Option<F::Output> {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}
