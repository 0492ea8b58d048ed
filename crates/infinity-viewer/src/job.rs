//! Background tasks that request a repaint when they can make progress.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};

use eframe::egui::Context;
use infinity_engine::{Result, Task};

struct RepaintWaker(Context);

impl Wake for RepaintWaker {
    fn wake(self: Arc<Self>) {
        self.0.request_repaint();
    }
}

/// Polls the task in `slot`, and empties the slot if it has ended.
pub fn take_result<T>(context: &Context, slot: &mut Option<Task<T>>) -> Option<Result<T>> {
    let waker = Waker::from(Arc::new(RepaintWaker(context.clone())));
    let Poll::Ready(result) = Pin::new(slot.as_mut()?).poll(&mut std::task::Context::from_waker(&waker)) else {
        return None;
    };
    *slot = None;
    Some(result)
}

/// Cancels a task, and blocks until it has ended.
pub fn cancel_and_wait<T>(task: Task<T>) {
    task.progress().cancel();
    drop(task.wait());
}
