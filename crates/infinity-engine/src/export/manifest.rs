//! The TOML file that records every setting that determines a job's output.

use std::fs;
use std::path::Path;

use toml::{Table, Value};

use crate::error::{Error, Result};
use crate::geometry::Size;
use crate::plan::Precision;
use crate::scene::Scene;

pub(super) const MANIFEST_FILE: &str = "infinity-job.txt";

#[derive(Default)]
pub(super) struct Manifest(pub Table);

impl Manifest {
    /// The settings that every `kind` of job has.
    pub fn new(kind: &str, scene: &Scene, size: Size, precision: Precision) -> Result<Self> {
        let precision = match precision {
            Precision::Auto => "auto",
            Precision::Exact => "exact",
            Precision::Baseline => "baseline",
        };
        let manifest = Self::default().with("release", env!("CARGO_PKG_VERSION")).with("kind", kind);
        Ok(manifest.with("size", size.to_string()).with("precision", precision).with("scene", scene.to_table()?))
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.insert(key.into(), value.into());
        self
    }

    pub fn read(directory: &Path) -> Result<Self> {
        let path = directory.join(MANIFEST_FILE);
        let bytes = fs::read(&path).map_err(|cause| Error::Read { path: path.clone(), cause })?;
        toml::from_slice(&bytes).map(Self).map_err(|_| Error::UnsupportedManifest { path })
    }

    /// Reads the manifest in `directory`, which must be for a job of `kind`, and its file or shard count.
    pub fn read_with_count(directory: &Path, kind: &str, key: &str, max_count: u32) -> Result<(Self, u32)> {
        let manifest = Self::read(directory)?;
        if !manifest.has_kind(kind) {
            return Err(Error::JobMismatch { directory: directory.into(), key: "kind".into() });
        }
        let count = get_integer(&manifest.0, key).filter(|count| (1..=max_count).contains(count));
        Ok((manifest, count.ok_or_else(|| Error::UnsupportedManifest { path: directory.join(MANIFEST_FILE) })?))
    }

    pub fn has_kind(&self, kind: &str) -> bool {
        self.0.get("kind").and_then(Value::as_str) == Some(kind)
    }

    /// Fails unless the manifest in `directory` equals this one.
    pub fn verify(&self, directory: &Path) -> Result<()> {
        match find_difference(&self.0, &Self::read(directory)?.0) {
            Some(key) => Err(Error::JobMismatch { directory: directory.into(), key }),
            None => Ok(()),
        }
    }
}

/// The innermost key at which two tables differ. It prefers `kind`, and avoids `count`, which is derived.
fn find_difference(left: &Table, right: &Table) -> Option<String> {
    let differing = left.keys().chain(right.keys()).filter(|&key| left.get(key) != right.get(key));
    let key = differing.min_by_key(|&key| (key != "kind", key == "count"))?;
    match (left.get(key), right.get(key)) {
        (Some(Value::Table(left)), Some(Value::Table(right))) => find_difference(left, right),
        _ => Some(key.clone()),
    }
}

pub(super) fn get_integer<T: TryFrom<i64>>(table: &Table, key: &str) -> Option<T> {
    table.get(key)?.as_integer()?.try_into().ok()
}
