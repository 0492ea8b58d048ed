//! Signals to a child process, and their equivalents on Windows.

use std::process::{Child, ExitStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Ctrl-C.
    Interrupt,
    Kill,
    Stop,
    Continue,
}

/// Sends `signal`, and asserts that it terminates `child`.
#[track_caller]
pub fn terminate_with_signal(child: &mut Child, signal: Signal) {
    send_signal(child, signal);
    let status = child.wait().unwrap();
    assert!(is_terminated_by(status, signal), "{signal:?}: {status}");
}

#[cfg(unix)]
pub fn send_signal(child: &mut Child, signal: Signal) {
    let name = match signal {
        Signal::Interrupt => "INT",
        Signal::Kill => "KILL",
        Signal::Stop => "STOP",
        Signal::Continue => "CONT",
    };
    let status = std::process::Command::new("kill").args(["-s", name, &child.id().to_string()]).status();
    assert!(status.unwrap().success());
}

#[cfg(unix)]
fn is_terminated_by(status: ExitStatus, signal: Signal) -> bool {
    std::os::unix::process::ExitStatusExt::signal(&status) == Some(if signal == Signal::Kill { 9 } else { 2 })
}

#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library cannot suspend or interrupt a process")]
pub fn send_signal(child: &mut Child, signal: Signal) {
    use std::ffi::{c_char, c_void};
    use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
    use std::ptr::{null, null_mut};

    const CTRL_C_EVENT: usize = 0;
    #[link(name = "ntdll")]
    unsafe extern "system" {
        fn NtSuspendProcess(process: RawHandle) -> i32;
        fn NtResumeProcess(process: RawHandle) -> i32;
    }
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleA(name: *const c_char) -> RawHandle;
        fn GetProcAddress(module: RawHandle, name: *const c_char) -> *const c_void;
        fn CreateRemoteThread(
            process: RawHandle,
            attributes: *const c_void,
            stack_size: usize,
            start_address: *const c_void,
            parameter: usize,
            flags: u32,
            thread_id: *mut u32,
        ) -> HandleOrNull;
    }

    let process = child.as_raw_handle();
    match signal {
        Signal::Kill => child.kill().unwrap(),
        // SAFETY: `child` owns the process handle.
        Signal::Stop => assert_eq!(unsafe { NtSuspendProcess(process) }, 0),
        // SAFETY: `child` owns the process handle.
        Signal::Continue => assert_eq!(unsafe { NtResumeProcess(process) }, 0),
        // A console delivers Ctrl-C by starting a thread at `CtrlRoutine` in each attached process.
        // `GenerateConsoleCtrlEvent` would thus interrupt the other tests too.
        // SAFETY: `child` owns the process handle, and kernel32.dll has the same address in every process.
        Signal::Interrupt => unsafe {
            let routine = GetProcAddress(GetModuleHandleA(c"kernel32.dll".as_ptr()), c"CtrlRoutine".as_ptr());
            assert!(!routine.is_null());
            OwnedHandle::try_from(CreateRemoteThread(process, null(), 0, routine, CTRL_C_EVENT, 0, null_mut()))
                .unwrap();
        },
    }
}

/// `Child::kill` sets the exit code 1, and the C runtime's default action for `SIGINT` the exit code 3.
#[cfg(windows)]
fn is_terminated_by(status: ExitStatus, signal: Signal) -> bool {
    status.code() == Some(if signal == Signal::Kill { 1 } else { 3 })
}
