//! How to set up a renderer.

use crate::plan::Precision;

/// Where pixels are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// A hardware GPU if there is one, else the CPU.
    #[default]
    Auto,
    /// Any wgpu adapter, software ones included.
    Gpu,
    /// The processor's vector units, on all cores.
    Cpu,
}

/// How to set up a [`Renderer`](crate::Renderer).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Where pixels are computed.
    pub backend: Backend,
    /// Which arithmetic they go through.
    pub precision: Precision,
    /// Keeps to wgpu's default limits and no optional features.
    pub portable: bool,
}

impl Options {
    /// The same options with another backend.
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The same options with other arithmetic.
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// The same options with `portable` set.
    pub fn with_portable(self, portable: bool) -> Self {
        Self { portable, ..self }
    }
}
