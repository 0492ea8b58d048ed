use std::time::Duration;

use bevy::prelude::*;

/// How much work every view and material does.
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
pub struct FractalSettings {
    /// The device time that a frame may spend on each view, and on each material for each camera, from 0.1 to 100 ms.
    /// The default is 4 ms.
    pub time_budget: Duration,
    /// The samples that each pixel accumulates in idle time, from 1 to 64. The default is 16.
    pub sample_count: u32,
}

impl Default for FractalSettings {
    fn default() -> Self {
        Self { time_budget: Duration::from_millis(4), sample_count: 16 }
    }
}
