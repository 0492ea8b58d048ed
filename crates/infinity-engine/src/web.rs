//! A browser's event loop, which must never be blocked.

use std::cell::Cell;
use std::task::{Context, Poll, Waker};

use wasm_bindgen::prelude::{Closure, JsValue, wasm_bindgen};

use crate::error::{Error, Result};

#[wasm_bindgen]
extern "C" {
    /// Pages and workers both have it.
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: JsValue, milliseconds: u32);
}

thread_local!(static IS_BLOCKING: Cell<bool> = const { Cell::new(false) });

/// Suspends a future until the browser has handled its pending events. An immediate wake would starve them.
pub(crate) fn wake_after_events(waker: &Waker) -> Poll<()> {
    if IS_BLOCKING.get() {
        return Poll::Ready(());
    }
    let waker = waker.clone();
    set_timeout(Closure::once_into_js(|| waker.wake()), 0);
    Poll::Pending
}

/// Runs `future` to its end, unless it needs the event loop, as all GPU work does.
pub(crate) fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let was_blocking = IS_BLOCKING.replace(true);
    let result = std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop()));
    IS_BLOCKING.set(was_blocking);
    if let Poll::Ready(result) = result { result } else { Err(Error::WouldBlock) }
}
