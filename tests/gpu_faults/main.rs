//! Every output is correct when the GPU is lost, drops a command or fails to compile a pipeline.
//!
//! Each test injects a few faults of each kind that its workload can have. `INFINITY_FAULTS=7` chooses them by
//! another seed, and `INFINITY_FAULTS=all` injects a fault at every call.
#![cfg(target_os = "linux")]

mod driver;
mod harness;
#[path = "../common/host.rs"]
mod host;
mod live;
mod offline;
#[path = "../common/png_file.rs"]
mod png_file;

use driver::{Fault, FaultKind};
use harness::run_with_driver;
use host::Host;

fn convert_to_values(bytes: Vec<u8>) -> Vec<f64> {
    bytes.into_iter().map(f64::from).collect()
}

#[test]
fn driver_injects_selected_fault() {
    run_with_driver("driver_injects_selected_fault", |state| {
        let run_upload = |kind: Option<FaultKind>| {
            state.reset(None);
            let host = Host::new();
            let buffer = host.create_readback_buffer(4);
            host.queue.write_buffer(&buffer, 0, &[1; 4]);
            host.submit(|_| ());
            state.reset(kind.map(|kind| Fault { kind, call_number: 1 }));
            host.queue.write_buffer(&buffer, 0, &[2; 4]);
            host.submit(|_| ());
            assert_eq!(state.has_fired(), kind.is_some());
            host.read_buffer(&buffer)
        };
        assert_eq!(run_upload(None), Some(vec![2; 4]));
        for kind in [FaultKind::DroppedBufferCopy, FaultKind::DroppedCommandBuffer, FaultKind::DroppedSubmission] {
            assert_eq!(run_upload(Some(kind)), Some(vec![1; 4]), "{kind:?}");
        }
        for kind in [FaultKind::LossAtSubmission, FaultKind::LossAfterSubmission] {
            assert_eq!(run_upload(Some(kind)), None, "{kind:?}");
        }
    });
}
